"""Lines of JSON to and from `freshet bench`, for scripts that last for a whole scenario."""

import json
import os
import sys
from collections.abc import Iterator
from typing import Any


class Talk:
    """It takes stdin and stdout for itself, so that no library or child can get in between."""

    def __init__(self) -> None:
        self.requests = os.fdopen(os.dup(0), encoding="utf-8")
        self.replies = os.fdopen(os.dup(1), "w", encoding="utf-8")
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(sys.stderr.fileno(), 1)

    def __iter__(self) -> Iterator[Any]:
        return map(json.loads, self.requests)

    def say(self, message: object) -> None:
        print(json.dumps(message), file=self.replies, flush=True)

    def ask(self, message: object) -> Any:
        self.say(message)
        return json.loads(self.requests.readline())
