"""Each legal action's features in torch, with one board's lookups as buffers."""

import numpy as np
import torch
from numpy.lib.recfunctions import structured_to_unstructured
from torch import Tensor, nn

from tapisserie_env.board import Kind
from tapisserie_env.core.actions import Actions
from tapisserie_env.kernel.cards import CARDS, EPISODE_SIZE, EPISODES
from tapisserie_env.kernel.observation_layout import SQUARE_BASE
from tapisserie_env.kernel.state import SEATS, Phase
from tapisserie_env.options import Options
from tapisserie_policies.features.squares import SQUARE, square_lookup
from tapisserie_policies.features_v1 import Features
from tapisserie_training.architectures.actions.twin.beliefs import Beliefs, believe, split_fields
from tapisserie_training.architectures.actions.twin.summaries import (
    Holdings,
    Reach,
    episode_features,
    holdings_of,
    seat_features,
    table_features,
)

# The kind of square that each column of `_prospects` speaks of.
PROSPECT_KINDS = (
    3 * [Kind.EXCHANGE] + 2 * [Kind.DRAW] + 3 * [Kind.DOG] + 3 * [Kind.LION] + [Kind.CROW]
)
Candidates = tuple[Tensor, Tensor, Tensor]  # features, rows and actions


class TorchFeatures(nn.Module):
    """Has no weights to learn: its buffers follow from the board, and are not saved."""

    episode_of: Tensor  # [card, episode]
    to_place: Tensor  # [square, episode]: probability within a turn
    to_zoom: Tensor
    near_place: Tensor  # [square, episode]: falls with the turns that it takes
    near_zoom: Tensor
    to_kinds: Tensor  # [square, kind]
    terrain: Tensor  # [square, feature]
    prospect_gates: Tensor  # [square, 2 x prospect]: is it that kind; the chance to reach one
    square_episode: Tensor  # EPISODES where it has none
    action_episode: Tensor  # these four by action, counted from the first ask
    action_seat: Tensor  # 0 for the dog
    action_card: Tensor
    action_sort: Tensor  # one-hot: ask, pick, dog

    def __init__(self, options: Options) -> None:
        super().__init__()
        self.squares = options.board.size
        for name, lookup in (_board_lookups(options) | _action_lookups(self.squares)).items():
            kind = torch.float32 if lookup.dtype.kind in "fb" else torch.int64
            self.register_buffer(name, torch.tensor(lookup, dtype=kind), persistent=False)

    def forward(self, observation: Tensor, action_mask: Tensor) -> Features[Tensor]:
        seen = split_fields(observation)
        beliefs = believe(seen, self.episode_of)
        has = holdings_of(seen, beliefs, self.episode_of)
        squares = (seen["square"][..., 0] * SQUARE_BASE + seen["square"][..., 1]).long()
        reach = Reach(*(_rows(t, squares) for t in (self.to_place, self.near_zoom, self.to_kinds)))
        seats = seat_features(seen, has, reach)
        sure = (beliefs.probs * beliefs.probs)[:, :-1].sum(1) @ self.episode_of
        episodes = nn.functional.pad(episode_features(seen, has, reach, sure), (0, 0, 0, 1))
        prospects = self._prospects(seen, has, beliefs)
        routes = self._routes(seen, has)

        sending = seen["phase"][:, Phase.SEND_WHERE.value, None] > 0
        legal = action_mask != 0
        on_board = legal[:, : self.squares]
        candidates = (
            self._moves(on_board & ~sending, routes, episodes, prospects),
            self._sends(on_board & sending, routes, seats, seen["target"]),
            self._interactions(legal[:, self.squares :], seen, has, beliefs, seats, episodes),
        )
        (moves, sends, interactions), rows, actions = zip(*candidates, strict=True)
        table = torch.cat([table_features(seen), prospects], dim=1)
        whole = observation, table, seats, episodes[:, :EPISODES]
        return Features(*whole, moves, sends, interactions, torch.cat(rows), torch.cat(actions))

    def _prospects(self, seen: dict[str, Tensor], has: Holdings, beliefs: Beliefs) -> Tensor:
        """What the kinds of square that act alike everywhere would do for me now."""
        my_places, their_places = has.place[:, 0], has.held_by_other[:, 0]
        askable = beliefs.probs[:, :-1].amax(1) * (my_places @ self.episode_of.T)
        columns = [
            askable.amax(1),
            (askable * (has.share[:, 0] @ self.episode_of.T)).amax(1),
            (my_places * has.elsewhere[:, 0]).sum(1).clamp(max=2),
            seen["pile_size"][:, 0].clamp(max=1),
            (my_places * beliefs.cards[:, -1]).sum(1) / seen["pile_size"][:, 0].clamp(min=1),
            their_places.amax(1),
            (has.place * has.share * (1 - has.whole))[:, 1:].sum(1).amax(1),
            (their_places * has.share[:, 0]).amax(1),
            has.ready[:, 0].amax(1),
            (has.takeable * has.share)[:, 0].amax(1),
            (has.takeable * (has.share + has.elsewhere))[:, 0].amax(1),
            (has.ready.sum(2) * EPISODE_SIZE / seen["hand_size"].clamp(min=1))[:, 1:].amax(1),
        ]
        return torch.stack(columns, dim=1)

    def _routes(self, seen: dict[str, Tensor], has: Holdings) -> Tensor:
        """[batch, feature, square]: the places and zooms within reach of the pawn that moves."""
        mover = (seen["target"] * torch.arange(SEATS, device=has.share.device)).sum(1).long()
        row = mover + SEATS * torch.arange(mover.shape[0], device=mover.device)
        its = Holdings(*(part.flatten(0, 1).index_select(0, row) for part in has))
        good_place = its.takeable * its.share
        places = [
            its.takeable / 2,
            good_place,
            good_place * its.share * its.share,
            its.takeable * its.elsewhere,
            its.takeable * (its.whole - its.ready),
            its.held_by_other * its.share,
        ]
        zooms = [its.ready, its.place * its.share * its.share * (its.share + its.elsewhere)]
        return torch.cat(
            [
                torch.stack(places, dim=1) @ self.to_place.T,
                good_place[:, None] @ self.near_place.T,
                torch.stack(zooms, dim=1) @ self.to_zoom.T,
                its.ready[:, None] @ self.near_zoom.T,
            ],
            dim=1,
        )

    def _moves(
        self, legal: Tensor, routes: Tensor, episodes: Tensor, prospects: Tensor
    ) -> Candidates:
        owner, square = legal.nonzero().unbind(1)
        episode = _rows(self.square_episode, square)
        features = [
            _rows(self.terrain, square),
            _rows(prospects.repeat(1, 2), owner) * _rows(self.prospect_gates, square),
            _pairs(routes.transpose(1, 2), owner, square),
            _pairs(episodes, owner, episode),
        ]
        return torch.cat(features, dim=1), owner, square

    def _sends(self, legal: Tensor, routes: Tensor, seats: Tensor, target: Tensor) -> Candidates:
        owner, square = legal.nonzero().unbind(1)
        victim = (seats * target[:, :, None]).sum(1)
        features = [
            _rows(self.to_kinds, square),
            _pairs(routes.transpose(1, 2), owner, square),
            _rows(victim, owner),
        ]
        return torch.cat(features, dim=1), owner, square

    def _interactions(
        self,
        legal: Tensor,
        seen: dict[str, Tensor],
        has: Holdings,
        beliefs: Beliefs,
        seats: Tensor,
        episodes: Tensor,
    ) -> Candidates:
        """Asks, picks and dogs: each names an opponent, and most an episode."""
        owner, action = legal.nonzero().unbind(1)
        episode, card = _rows(self.action_episode, action), _rows(self.action_card, action)
        is_ask, is_pick, is_dog = _rows(self.action_sort, action).unbind(1)
        any_episode = episode.clamp(max=EPISODES - 1)
        order = torch.arange(SEATS, device=owner.device)[:, None]
        holder = _pairs((has.place * order).sum(1), owner, any_episode)
        seat = _rows(self.action_seat, action) + (holder * is_dog).long()
        seat_row = owner * SEATS + seat
        # Opponents come first among the holders of `beliefs`, so seat s is holder s - 1.
        hit = _pairs(beliefs.probs.flatten(0, 1), (seat_row - 1).clamp(min=0), card) * is_ask
        their = [
            _pairs(part.flatten(0, 1), seat_row, any_episode) * (1 - is_pick)
            for part in (has.share, has.whole, has.taken)
        ]
        is_crow = _rows(seen["phase"][:, Phase.CROW.value], owner)
        in_pile = _pairs(beliefs.probs[:, -1], owner, card) * is_ask
        own = [is_ask, is_dog, is_crow, is_pick - is_crow, 2 * hit, hit * hit, in_pile, *their]
        features = [
            torch.stack(own, dim=1),
            _pairs(episodes, owner, episode),
            _rows(seats.flatten(0, 1), seat_row),
        ]
        return torch.cat(features, dim=1), owner, action + self.squares


def _rows(lookup: Tensor, index: Tensor) -> Tensor:
    """`lookup[index]`, by the fast path."""
    return lookup.index_select(0, index.flatten()).view(*index.shape, *lookup.shape[1:])


def _pairs(lookup: Tensor, first: Tensor, second: Tensor) -> Tensor:
    """`lookup[first, second]`."""
    return lookup.flatten(0, 1).index_select(0, first * lookup.shape[1] + second)


def _board_lookups(options: Options) -> dict[str, np.ndarray]:
    squares = square_lookup(options.board, options.exact_roll).view(SQUARE)[:, 0]
    is_kind, reach = squares["is_kind"], structured_to_unstructured(squares["reach"])
    gates = [by_kind[:, PROSPECT_KINDS] for by_kind in (is_kind, squares["to_kind"])]
    return {
        **{name: squares[name] for name in ("to_place", "to_zoom", "near_place", "near_zoom")},
        "episode_of": np.arange(CARDS)[:, None] // EPISODE_SIZE == np.arange(EPISODES),
        "to_kinds": reach,
        "terrain": np.hstack([is_kind[:, 1:], reach]),
        "prospect_gates": np.hstack(gates),
        "square_episode": squares["episode"] % (EPISODES + 1),
    }


def _action_lookups(squares: int) -> dict[str, np.ndarray]:
    actions = Actions(squares)
    rows = []
    for _, opponent, card, episode in map(actions.decode, range(squares, actions.size)):
        seat = 0 if opponent is None else opponent + 1
        if card is not None:
            rows.append((card // EPISODE_SIZE, seat, card, 0))
        else:
            rows.append((EPISODES, seat, 0, 1) if episode is None else (episode, seat, 0, 2))
    episodes, seats, cards, sorts = np.transpose(rows)
    return {
        "action_episode": episodes,
        "action_seat": seats,
        "action_card": cards,
        "action_sort": np.eye(3)[sorts],
    }
