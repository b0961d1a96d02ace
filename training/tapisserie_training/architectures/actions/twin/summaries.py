"""Features of seats and episodes. Each has one meaning for every seat, or every episode."""

from typing import NamedTuple

import torch
from torch import Tensor

from tapisserie_env.kernel.cards import EPISODE_SIZE, EPISODES
from tapisserie_env.kernel.state import SEATS
from tapisserie_training.architectures.actions.twin.beliefs import Beliefs


class Holdings(NamedTuple):
    """[batch, seat, episode], exact for seat 0 and expected for the others."""

    share: Tensor  # of the episode's cards
    some: Tensor  # probability of holding any
    whole: Tensor  # roughly, the probability of holding all
    place: Tensor
    taken: Tensor
    takeable: Tensor  # its place card is on the table, and the seat has a card of it
    ready: Tensor  # it can be laid
    elsewhere: Tensor  # the share in other seats' hands
    held_by_other: Tensor  # its place card


class Reach(NamedTuple):
    """[batch, seat, ...]: probabilities from where each pawn stands."""

    place: Tensor
    zoom: Tensor
    kinds: Tensor


def holdings_of(seen: dict[str, Tensor], beliefs: Beliefs, episode_of: Tensor) -> Holdings:
    count = torch.cat([(seen["hand"] @ episode_of)[:, None], beliefs.cards[:, :-1]], dim=1)
    share, some = count / EPISODE_SIZE, count.clamp(max=1)
    whole = (count - (EPISODE_SIZE - 1)).relu()
    held = seen["places"].sum(1, keepdim=True)
    return Holdings(
        share=share,
        some=some,
        whole=whole,
        place=seen["places"],
        taken=seen["taken"],
        takeable=some * (1 - held),
        ready=whole * seen["taken"],
        elsewhere=share.sum(1, keepdim=True) - share,
        held_by_other=held - seen["places"],
    )


def seat_features(seen: dict[str, Tensor], has: Holdings, reach: Reach) -> Tensor:
    """[batch, seat, feature], all zeros for an empty seat."""
    laid = seen["laid"].sum(2)
    left = seen["open"].sum(1, keepdim=True)
    players = seen["seated"].sum(1, keepdim=True)
    order = torch.arange(SEATS, device=laid.device)
    standing = [
        seen["seated"],
        laid / 3,
        (laid - laid.amax(1, keepdim=True)) / 2,
        (laid - laid[:, :1]) / 2,
        (laid + left - laid.amax(1, keepdim=True)).clamp(-1, 3) / 3,  # can it still catch up?
        seen["leader"],
        seen["skips"],
        seen["hand_size"] / 12,
        order / players,
        (order == 1) * seen["seated"],
    ]
    squared = has.share * has.share
    by_episode = [
        has.place / 2,
        has.place * has.share,
        has.place * squared * has.share,
        has.place * has.elsewhere,
        has.ready,
        has.whole - has.ready,
        squared / 2,
        has.takeable * squared,
        has.held_by_other * has.share,
        has.held_by_other * squared * has.share,
        has.takeable * has.share * reach.place,
        has.ready * reach.zoom,
    ]
    summed = torch.stack([part.sum(2) for part in by_episode] + standing[1:], dim=2)
    seated = standing[0][:, :, None]
    return torch.cat([seated, summed, reach.kinds], dim=2) * seated


def episode_features(seen: dict[str, Tensor], has: Holdings, reach: Reach, sure: Tensor) -> Tensor:
    """[batch, episode, feature]. `sure` is, by episode, how many cards I could name and get."""
    mine, theirs, their_place = has.share[:, 0], has.share[:, 1:], has.place[:, 1:]
    laid = seen["laid"].sum(2, keepdim=True)
    ahead = (laid[:, 1:] - laid[:, :1]) / 2
    return torch.stack(
        [
            mine,
            mine * mine * mine,
            has.some[:, 0],
            has.whole[:, 0],
            has.place[:, 0],
            has.taken[:, 0],
            has.takeable[:, 0],
            has.ready[:, 0],
            has.elsewhere[:, 0],
            seen["open"] - mine - has.elsewhere[:, 0],  # in the pile
            sure / EPISODE_SIZE,
            theirs.amax(1),
            has.some[:, 1:].sum(1) / 2,
            has.ready[:, 1:].amax(1),
            (theirs * their_place).sum(1),
            (theirs * ahead).sum(1),
            (has.some * reach.place)[:, 1:].amax(1),  # that a rival could be at its place first
            reach.place[:, 0],
        ],
        dim=2,
    )


def table_features(seen: dict[str, Tensor]) -> Tensor:
    players = seen["seated"].sum(1, keepdim=True)
    return torch.cat(
        [
            seen["phase"][:, :-1],
            seen["seated"][:, 2:],
            2 / players,
            seen["pile_size"] / 20,
            seen["pile_size"].clamp(max=3) / 3,
            seen["open"].sum(1, keepdim=True) / EPISODES,
            seen["open"].sum(1, keepdim=True).clamp(max=4) / 4,
            seen["crow_robs_self"],
            seen["draw_needs_place"],
        ],
        dim=1,
    )
