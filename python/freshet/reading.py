"""Files as Arrow record batches."""

from freshet import _native
from freshet._options import Option, Place, encoded
from freshet.results import ReadSummary, records


class Reader:
    """A source's rows under one schema, for whatever takes Arrow's PyCapsule interface.

    Each stream gives all rows again, by path and then in each file's order.
    """

    def __init__(self, source: _native.Source) -> None:
        self._source = source

    def __arrow_c_schema__(self) -> object:
        return self._source.schema()

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        """The types are those of `hints` and `schema`, whatever is requested."""
        return self._source.stream()

    @property
    def summary(self) -> ReadSummary | None:
        """What the last stream that reached its end met, or None. Raises what made that stream fail."""
        return next(iter(records(self._source.report(), ReadSummary)), None)


def read(source: Place, **options: Option) -> Reader:
    """Parses a folder, a file or a glob as `load` would, and writes nothing.

    Pass the result to `pyarrow.table`, `polars.DataFrame` or a DuckDB query. A source too large for a quarter of
    `memory` takes its schema from a sample, of `sample` bytes or "all"; what does not fit it goes to `_rescued_data`.
    """
    return Reader(_native.Source(source, encoded(options)))
