"""The same as `tapisserie train`."""

import sys

from tapisserie_cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
