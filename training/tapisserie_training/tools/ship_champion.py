"""Turn a finished run into the files of a champion.

NAME.onnx belongs in `tapisserie_policies/data`, and NAME.safetensors in `tapisserie_training/data`.
"""

import argparse
from pathlib import Path

from tapisserie_env.utils.files import write_atomically
from tapisserie_training.experiment.checkpoints import read_checkpoint, save_checkpoint
from tapisserie_training.experiment.folder import RunFolder, without_folders


def ship(run: Path, name: Path) -> None:
    folder = RunFolder.at(run)
    parts, header = read_checkpoint(folder.checkpoint)
    header["config"] = without_folders(header["config"])
    save_checkpoint(Path(f"{name}.safetensors"), {"network": parts["network"]}, header)
    write_atomically(f"{name}.onnx", folder.policy.read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="the folder of the run")
    parser.add_argument("name", type=Path, help="of the files, without a suffix")
    ship(**vars(parser.parse_args()))


if __name__ == "__main__":
    main()
