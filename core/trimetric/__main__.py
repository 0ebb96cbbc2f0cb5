"""`python -m trimetric` is the `trimetric` command."""

import sys

from trimetric.cli import main

if __name__ == "__main__":
    sys.exit(main())
