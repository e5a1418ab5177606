"""What calls return: the records that the command prints with `--json`."""

import json
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any


class Record(Mapping[str, Any]):
    """One JSON object, whose keys are attributes too."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        self._fields = dict(fields)

    def __getitem__(self, key: str) -> Any:
        return self._fields[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __getattr__(self, name: str) -> Any:
        try:
            return _with_records(self.__dict__["_fields"][name])
        except KeyError:
            raise AttributeError(f"{type(self).__name__} has no field {name!r}") from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._fields]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{key}={value!r}' for key, value in self._fields.items())})"


def _with_records(value: Any) -> Any:
    if isinstance(value, list):
        return [_with_records(item) for item in value]
    return Record(value) if isinstance(value, dict) else value


class Summary(Record):
    """What a run or one of its batches did."""

    if TYPE_CHECKING:
        files_loaded: int
        files_held: int
        files_waiting: int
        files_repeated: int
        rows_written: int
        rows_rescued: int
        bad_records: int
        values_dropped: int
        fields_missing: int
        bytes_read: int
        bytes_written: int
        batches: int
        table_version: int | None
        seconds: float


class Batch(Summary):
    """One commit of a flow that follows its source."""

    if TYPE_CHECKING:
        batch: int
        time: str
        backlog: int


class WatchState(Summary):
    """The sums of a flow's batches, and where it stands. `failure` is set while it retries."""

    if TYPE_CHECKING:
        discovery: str
        backlog: int
        lag_ms: int
        failures: int
        failure: str | None


class ReadSummary(Summary):
    """What a stream met. `bad` has the first 1,000 bad records, and `held` the files that did not give all theirs."""

    if TYPE_CHECKING:
        bad: list[Record]
        held: list[Record]


def _fraction(text: str) -> object:
    """The engine ends a decimal in E0."""
    if not text.endswith("E0"):
        return float(text)
    from decimal import Decimal  # Most calls never need it, and it is slow to import.

    return Decimal(text)


def records[Kind: Record](output: bytes, kind: type[Kind]) -> list[Kind]:
    """A record for each line of JSON."""
    decoder = json.JSONDecoder(parse_float=_fraction)
    return [kind(decoder.decode(line.decode())) for line in output.splitlines()]
