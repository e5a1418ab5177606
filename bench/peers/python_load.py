"""Times `import freshet` and a load, as the command's time covers the loading of its code.

Run as `python python_load.py PROGRAM SOURCE TABLE STATE`.
"""

import json
import sys
from pathlib import Path

from job import find_module, timed


def load(source: str, table: str, state: str) -> None:
    import freshet

    freshet.load(source, table, state=state)


if __name__ == "__main__":
    find_module(Path(sys.argv[1]))
    print(json.dumps(timed(lambda: load(*sys.argv[2:]))[1]))
