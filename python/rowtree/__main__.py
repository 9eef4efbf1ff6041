"""`python -m rowtree`."""

import sys

from rowtree._cli import main

if __name__ == "__main__":
    sys.exit(main())
