from collections.abc import Sequence

from freshet._options import Encoded, Place

version: str

def call(command: str, places: Sequence[Place], options: Encoded, /) -> bytes: ...
