"""`python -m tapisserie_cli`."""

import sys

from tapisserie_cli.main import main

if __name__ == "__main__":
    sys.exit(main())
