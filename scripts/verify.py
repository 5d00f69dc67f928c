"""See backpropagation proved: `python scripts/verify.py` is `symbp verify`, straight from a checkout."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
    from symbp.cli import main

    sys.exit(main(["verify", *sys.argv[1:]]))
