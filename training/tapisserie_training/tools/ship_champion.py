"""Turn a league's run into the files of a champion.

NAME.onnx and any NAME-critic.onnx belong in `tapisserie_policies/data`, and NAME.safetensors in
`tapisserie_training/data`.
"""

import argparse
from pathlib import Path

import torch
from torch import Tensor, nn

from tapisserie_env import BatchEnv
from tapisserie_env.utils.files import write_atomically
from tapisserie_policies.features.privileged.view import read_positions
from tapisserie_policies.search.rollouts import OUTPUTS
from tapisserie_training.architectures.critics import WIN, Critic
from tapisserie_training.onnx_graph import traced
from tapisserie_training.pretrained import load_critic
from tapisserie_training.run.checkpoints import read_checkpoint, save_checkpoint
from tapisserie_training.run.folder import RunFolder


class _WinChances(nn.Module):
    def __init__(self, critic: nn.Module) -> None:
        super().__init__()
        self.critic = critic

    def forward(self, *positions: Tensor) -> list[Tensor]:
        return [values[:, :, WIN] for values in self.critic(*positions)]


def critic_bytes(critic: nn.Module) -> bytes:
    """An `EpisodeCritic` as `master` runs it, at any number of players."""
    batch = BatchEnv(5, players=3)
    batch.reset(seed=0)
    arrays = read_positions(batch.raw_games())._asdict()
    inputs = {name: torch.from_numpy(array) for name, array in arrays.items()}
    open_axes = dict.fromkeys(inputs, range(2)) | {"holdings": range(3)}
    with torch.no_grad():
        return traced(_WinChances(critic).eval(), inputs, OUTPUTS, {}, open_axes=open_axes)


def ship(run: Path, name: Path) -> None:
    folder = RunFolder(run)
    parts, header = read_checkpoint(folder.checkpoint)
    weights = {part: parts[part] for part in parts.keys() & {"average", "steady_critic"}}
    save_checkpoint(Path(f"{name}.safetensors"), weights, {}, header["config"])
    write_atomically(f"{name}.onnx", folder.policy.read_bytes())
    critic = load_critic(run)
    if isinstance(critic, Critic) and critic.outlooks > WIN:
        write_atomically(f"{name}-critic.onnx", critic_bytes(critic))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="the folder of a league's run")
    parser.add_argument("name", type=Path, help="of the files, without a suffix")
    ship(**vars(parser.parse_args()))


if __name__ == "__main__":
    main()
