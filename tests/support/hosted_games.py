"""Hosted games, played up to the moment that a test is about."""

import random
import shutil

from support.paths import SAMPLES
from tapisserie_cli.hosting.game import HostedGame
from tapisserie_cli.hosting.seats import make_seats
from tapisserie_env.options import make_options
from tapisserie_env.text.advice import WALKS, is_futile_exchange, outcome, tone


def hosted_game(folder, *players, until=None, seed=1, language=None, **options):
    """With `until`, people follow `expert` up to a decision of theirs that it accepts."""
    hosted = HostedGame.start(
        make_options(players=len(players), **options),
        make_seats(players),
        seed=seed,
        folder=folder,
        hint_policy="expert",
        language=language,
    )
    return hosted if until is None else play_until(hosted, until)


def play_until(hosted, is_reached, choose=lambda hosted: hosted.hint()[0].action):
    while True:
        while hosted.policy_to_act:
            hosted.play_policy()
        if hosted.next_person is not None:
            hosted.hand_over()
        if is_reached(hosted):
            return hosted
        assert not hosted.over, "the game ended first"
        hosted.play(choose(hosted))


def against_a_lost_policy(folder, elsewhere, **settings):
    """A game against a policy file that has since been removed."""
    policy = shutil.copy(SAMPLES / "policy_v1.onnx", elsewhere / "mine.onnx")
    hosted = hosted_game(folder, "human:Ada", str(policy), **settings)
    policy.unlink()
    return hosted


def is_over(hosted):
    return hosted.over


def in_phase(phase):
    return lambda hosted: hosted.view().phase == phase and len(hosted.view().legal) > 1


def square_for(hosted, wanted):
    """A square with that outcome that the person to act may choose, or None."""
    view = hosted.view()
    squares = view.legal if view.phase in WALKS else ()
    return next((square for square in squares if outcome(view, square) is wanted), None)


def may(wanted):
    return lambda hosted: square_for(hosted, wanted) is not None and len(hosted.view().legal) > 1


def at_a_futile_exchange(folder, **settings):
    """With so few cards dealt, the notebook soon rules every ask out."""

    def is_reached(hosted):
        view = hosted.view()
        return view.phase == "move" and any(is_futile_exchange(view, each) for each in view.legal)

    hosted = hosted_game(folder, "human", "random", episodes=6, hand_size=1, **settings)
    return play_until(hosted, is_reached, wanderer())


def wanderer(seed=0):
    """A `choose` that meets every kind of decision soon: any move that does something."""
    chance = random.Random(seed)

    def choose(hosted):
        view = hosted.view()
        busy = [s for s in view.legal if view.phase in WALKS and tone(outcome(view, s)) != "none"]
        return chance.choice(busy or view.legal)

    return choose
