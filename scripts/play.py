"""The same as `tapisserie play`."""

import sys

from tapisserie_cli.main import main

if __name__ == "__main__":
    sys.exit(main(["play", *sys.argv[1:]]))
