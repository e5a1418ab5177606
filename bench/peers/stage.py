"""What the scripts that set cases up share: their talk with `freshet bench`, in lines of JSON.

It sends an Order, and then the name of a system for each run. Before it answers either, a script may have it run
commands. So they are measured as all others are, and their peak memory does not start at this process's.
"""

import json
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from check_output import check
from talk import Talk


@dataclass(frozen=True)
class Order:
    work: str
    dataset: Path
    changes: int
    # For every run of Freshet but those of a variant that is another command.
    flags: list[str]
    program: Path
    # Tables and state go in the first, and all else in the second, which is in memory. All cases share them.
    output: Path
    scratch: Path

    def command(self, name: str, source: Path, place: Path, *flags: str) -> list[str]:
        """Of Freshet, with a table and its state in `place`."""
        places = [str(source), str(place / "table"), "--state", str(place / "state")]
        return [str(self.program), name, *places, "--json", *flags]


@dataclass
class Sample:
    seconds: float
    cpu_seconds: float
    peak_rss_bytes: int = 0
    disk_read_bytes: int = 0
    last_line: str = ""
    rows: int = 0
    parquet_bytes: int = 0
    data_files: int = 0
    faults: list[str] = field(default_factory=list)
    # Each is a name, a value and a unit.
    figures: list[tuple[str, float, str]] = field(default_factory=list)

    def as_reported(self) -> "Sample":
        """With what a script printed in place of what was measured, so its times leave out its start."""
        report = json.loads(self.last_line)
        if reason := report.get("not_run"):
            raise RuntimeError(reason)
        vars(self).update({key: value for key, value in report.items() if key in vars(self)})
        return self

    def checked(self, dataset: Path, output: Path) -> "Sample":
        """Against the dataset's manifest."""
        vars(self).update(check([dataset], output))
        return self


Run = Callable[[], Sample]


@dataclass
class Contest:
    freshet: Run
    variants: dict[str, Run] = field(default_factory=dict)
    peers: dict[str, Run] = field(default_factory=dict)
    ceilings: dict[str, Run] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)


class Stage:
    def __init__(self, talk: Talk) -> None:
        self.talk = talk

    def run(self, *command: object) -> Sample:
        result = self.talk.ask({"command": list(map(str, command))})
        if failure := result.pop("failure"):
            raise RuntimeError(failure)
        return Sample(**result)

    @staticmethod
    def script(name: str) -> tuple[str, Path]:
        return sys.executable, Path(__file__).with_name(name)

    def run_adapter(self, script: str, *arguments: object) -> Sample:
        return self.run(*self.script(script), *arguments).as_reported()


@contextmanager
def new_folder(parent: Path) -> Iterator[Path]:
    with TemporaryDirectory(dir=parent) as folder:
        yield Path(folder)


def order_of(request: dict[str, Any]) -> Order:
    for key in "dataset", "program", "output", "scratch":
        request[key] = Path(request[key])
    return Order(**request)


def serve(prepare: Callable[[Stage, Order], Contest]) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    runs: dict[str, Run] = {}
    talk = Talk()
    for request in talk:
        try:
            if "run" in request:
                reply = asdict(runs[request["run"]]())
            else:
                contest = prepare(Stage(talk), order_of(request))
                runs = {"freshet": contest.freshet} | contest.variants | contest.peers | contest.ceilings
                reply = {role: list(getattr(contest, role)) for role in ("variants", "peers", "ceilings")}
                reply["versions"] = contest.versions
        except Exception as error:
            reply = {"error": f"{type(error).__name__}: {error}".splitlines()[0]}
        talk.say(reply)
