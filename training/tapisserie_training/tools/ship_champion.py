"""Turn a finished run into the files of a champion, with its chances calibrated.

NAME.onnx belongs in `tapisserie_policies/data`, and NAME.safetensors in `tapisserie_training/data`.
"""

import argparse
from pathlib import Path

from tapisserie_policies import load_policy
from tapisserie_policies.policy_file.policy import record_in
from tapisserie_training.experiment.checkpoints import read_checkpoint, save_checkpoint
from tapisserie_training.experiment.folder import RunFolder, without_folders
from tapisserie_training.export import export_policy
from tapisserie_training.graph import GraphNetwork
from tapisserie_training.pretrained import load_actor
from tapisserie_training.tools.calibrate import calibrate


def ship(run: Path, name: Path) -> None:
    folder, network = RunFolder.at(run), load_actor(run)
    assert isinstance(network, GraphNetwork), "a champion is a GraphNetwork"
    header = read_checkpoint(folder.checkpoint)[1]
    header["config"] = without_folders(header["config"])
    calibrate(network, load_policy(folder.policy))
    save_checkpoint(Path(f"{name}.safetensors"), {"network": network.state_dict()}, header)
    export_policy(network, f"{name}.onnx", record=record_in(folder.policy))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="the folder of the run")
    parser.add_argument("name", type=Path, help="of the files, without a suffix")
    ship(**vars(parser.parse_args()))


if __name__ == "__main__":
    main()
