"""A network that learns what to remember: an LSTM keeps notes on every card.

python examples/recurrent.py [--decisions 2_000_000] [--seed 0] [--out FOLDER] [--resume]

The trainer is the usual one. It keeps a state for each seat of any module that has one.
"""

import argparse

import torch
from torch import Tensor, nn

from tapisserie_training.config import Config
from tapisserie_training.graph import Appraisal, GraphInput, GraphNetwork
from tapisserie_training.recipes import train

EPISODES, CARDS = 11, 5
State = tuple[Tensor, Tensor]


def news_of(seen: GraphInput) -> Tensor:
    """[row, episode, card, 8]: what touched each card since my last decision, and the table."""
    shown = seen.asked_for[:, 1], seen.shown_held[:, 1], seen.shown_lacking[:, 1]
    rival = seen.draws[:, 1], seen.robbed[:, 1], seen.pile_size
    around = seen.taken[:, 1, :, None], *(each.sqrt()[:, None, None] for each in rival)
    return torch.stack(torch.broadcast_tensors(seen.hand, *shown, *around), 3)


class Remembering(nn.Module):
    """One LSTM keeps notes on every card, and the graph network reads them beside the view."""

    reads, memory = "graph", False

    def __init__(self, notes: int = 4) -> None:
        super().__init__()
        self.lstm, self.player = nn.LSTMCell(8, notes), GraphNetwork(memory=False, notes=notes)
        # At first a note is rewritten only when its card is in the news, or it would soon fill up.
        with torch.no_grad():
            writing, keeping, content, _ = self.lstm.weight_ih.view(4, notes, -1)[:, :, :4]
            writing.fill_(6), keeping.fill_(-6), nn.init.orthogonal_(content, 3)
            self.lstm.bias_hh.view(4, notes).copy_(torch.tensor([[-4], [4], [0], [2]]))

    def initial_state(self) -> State:
        blank = torch.zeros(EPISODES, CARDS, self.lstm.hidden_size)
        return blank, blank

    def remember(self, seen: GraphInput, state: State) -> State:
        """The next state alone. The trainer goes through a game's decisions with this."""
        absent = EPISODES - seen.hand.shape[1]  # a short game leaves the last notes blank
        news = nn.functional.pad(news_of(seen), (0, 0, 0, 0, 0, absent))
        notes, cells = self.lstm(news.flatten(0, 2), tuple(part.flatten(0, 2) for part in state))
        return notes.reshape(state[0].shape), cells.reshape(state[1].shape)

    def forward(self, seen: GraphInput, state: State) -> tuple[Appraisal, State]:
        state = self.remember(seen, state)
        in_play = torch.arange(seen.hand.shape[1], device=seen.hand.device)
        return self.player.appraise(seen, state[0].index_select(1, in_play)), state


def main() -> None:
    parser = argparse.ArgumentParser(description="Recurrent self-play PPO")
    parser.add_argument("--decisions", type=int, default=2_000_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", default="runs/recurrent", help="a new folder for the run")
    parser.add_argument("--resume", action="store_true", help="go on from its last checkpoint")
    given = parser.parse_args()
    network = f"{__file__}:Remembering"
    config = Config(task="memory", network=network, decisions=given.decisions, seed=given.seed)
    print("Wrote", train(config, given.out, given.resume))


if __name__ == "__main__":
    main()
