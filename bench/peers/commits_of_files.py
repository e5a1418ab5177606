"""Says which commit brought the rows of each source file, from a table's log and data files alone."""

import json
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq


def rows_by_source(path: Path) -> Counter[str]:
    data = pq.ParquetFile(pa.OSFile(str(path)))
    return Counter(data.read(["_source_file"], use_threads=False)[0].to_pylist())


def commits_of_files(table: Path, first_version: int) -> dict[str, tuple[int, int]]:
    """From `_source_file` to the first version that has any of its rows, and their count in all."""
    versions: dict[str, int] = {}
    rows: Counter[str] = Counter()
    for commit in sorted(table.glob("_delta_log/*.json"))[first_version:]:
        for action in map(json.loads, commit.read_bytes().splitlines()):
            if action.get("add", {}).get("dataChange"):
                added = rows_by_source(table / unquote(action["add"]["path"]))
                rows.update(added)
                versions.update({name: int(commit.stem) for name in added if name not in versions})
            # A change of type rewrites older rows, which is no second load of them.
            if action.get("remove", {}).get("dataChange"):
                rows.subtract(rows_by_source(table / unquote(action["remove"]["path"])))
    return {name: (versions[name], count) for name, count in rows.items() if count > 0}
