"""The program of each pane: `python -IS -Xutf8 runner.py RUN`. That command line identifies a runner.

Python compiles a script on every start and keeps the memory that this takes, so the code is in `runner_loop.py`.
"""

import os
import sys

if __name__ == "__main__":
    sys.path.append(os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__)))))

    from devkit.services.runner_loop import main

    main(sys.argv[1])
