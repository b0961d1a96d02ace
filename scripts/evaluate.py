"""The same as `tapisserie evaluate`."""

import sys

from tapisserie_cli.main import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
