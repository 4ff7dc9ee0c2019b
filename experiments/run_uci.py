"""Run the two papers' experiments, or compare methods on your own tables. `--help` tells how."""

import sys
import warnings
from pathlib import Path

if __name__ == "__main__":
    # In place of this script's folder: the one that holds `experiments`, and the user's for their modules.
    sys.path[:1] = [str(Path(__file__).resolve().parent.parent), str(Path.cwd())]
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    try:
        from experiments.command import main

        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit("Stopped. The same command resumes from the folds that are done.")
