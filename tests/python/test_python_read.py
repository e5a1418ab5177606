"""`freshet.read`. A small `memory` makes a source of some megabytes a large one, which is sampled and streamed."""

import gzip
import json
import os
import random
import subprocess
from datetime import UTC, date, datetime
from decimal import Decimal

import freshet
import polars
import pyarrow
import pytest
from landing import REPOSITORY
from pyarrow import parquet
from readers import lines
from watcher import eventually

LARGE = {"memory": "16MB", "sample": "1MB"}
# The least that gives two threads, and a source of over a quarter of it.
THREADED = {"memory": "136MB", "threads": 2, "sample": "1MB"}


def table_of(reader):
    table = pyarrow.table(reader)
    table.validate(full=True)
    return table


def numbered(first, count, width=200):
    return "".join(f'{{"id":{n},"text":"{"x" * width}"}}\n' for n in range(first, first + count))


def test_every_type_reaches_pyarrow_and_polars(at):
    schema = (
        "b BOOLEAN, t TINYINT, s SMALLINT, i INT, l BIGINT, f FLOAT, d DOUBLE, m DECIMAL(20,2), day DATE, "
        "at TIMESTAMP, wall TIMESTAMP_NTZ, text STRING, raw BINARY, o STRUCT<x: INT, y: ARRAY<STRING>>, "
        "map MAP<STRING, ARRAY<INT>>"
    )
    plain = {
        "b": True,
        "t": 1,
        "s": 2,
        "i": 3,
        "l": 4,
        "f": 0.5,
        "d": 1.5,
        "text": "é",
        "o": {"x": 1, "y": ["a", None]},
    }
    spelled = {"m": 1.25, "day": "2024-01-31", "at": "2024-01-31T01:00:00+01:00", "wall": "2024-01-31T01:00:00"}
    at.put("a.json", lines(plain | spelled | {"raw": "AP8=", "map": {"k": [1], "n": None}}, {}))
    reader = freshet.read(at.source, schema=schema)
    own = {"_rescued_data": None, "_source_file": "a.json"}
    first, second = table_of(reader).to_pylist()
    assert first == plain | own | {
        "m": Decimal("1.25"),
        "day": date(2024, 1, 31),
        "at": datetime(2024, 1, 31, tzinfo=UTC),
        "wall": datetime(2024, 1, 31, 1),
        "raw": b"\0\xff",
        "map": [("k", [1]), ("n", None)],
    }
    assert second == dict.fromkeys(first) | own
    assert polars.DataFrame(reader).drop("map").to_dicts()[0] == {key: first[key] for key in first if key != "map"}
    assert pyarrow.schema(reader) == table_of(reader).schema


@pytest.mark.parametrize("options", [{}, LARGE | {"sample": "all"}], ids=["whole", "sampled"])
def test_the_schema_and_the_rows_are_those_of_a_load(at, options):
    draw = random.Random(1)
    values = [None, 1, 2.5, "x", [], [1], {"a": 1}, {"b": "2024-01-31"}]
    for file in range(40):
        rows = [{"id": file * 1000 + n, "pad": "p" * 150, "n": 1} for n in range(draw.choice([0, 3, 1000, 1000]))]
        for row in draw.sample(rows, min(len(rows), 3)):
            column = draw.randrange(12)
            row[f"c{column}"] = draw.choice(values[column % 7 :][:2])
        at.put(f"day={file // 10}/{file:02}.json", lines(*rows))
    at.put("z.json", lines({"id": 99_000, "n": 0.5, "never": None}))
    read = table_of(freshet.read(at.source, **options))
    at.load()
    loaded = at.delta().to_pyarrow_table().sort_by("id")
    assert read.schema.names == loaded.schema.names
    assert [str(kind) for kind in read.schema.types] == [
        str(kind).replace("<item:", "<element:") for kind in loaded.schema.types
    ]
    assert read.to_pylist() == loaded.to_pylist()


@pytest.mark.parametrize("options", [{}, THREADED], ids=["whole", "streamed"])
def test_rows_come_in_the_order_of_paths_and_lines(at, options):
    count = 0
    for file, rows in enumerate([3, 100_000, *[2] * 300, 5000, 0, 50_000, 1, 10_000]):
        text = numbered(count, rows).encode()
        at.put(f"{file:03}.json.gz", gzip.compress(text, 0)) if rows == 10_000 else at.put(f"{file:03}.json", text)
        count += rows
    reader = freshet.read(at.source, **options)
    for _ in range(2):
        assert table_of(reader)["id"].to_pylist() == list(range(count))
    assert (reader.summary.rows_written, reader.summary.files_loaded) == (count, 307)


def test_row_groups_come_in_order(at):
    ids = pyarrow.table({"id": range(1_000_000)})
    parquet.write_table(ids, at.source / "a.parquet", row_group_size=300_000, compression=None, use_dictionary=False)
    options = THREADED | {"memory": "250MB", "threads": 4}
    reader = freshet.read(at.source / "a.parquet", **options)
    # Only now and then does a thread that has finished a later group fall behind in an earlier one.
    for _ in range(30):
        assert pyarrow.table(reader)["id"].equals(ids["id"])
    some = freshet.read(at.source / "a.parquet", rowFilter="id % 400000 = 1", **options)
    assert table_of(some)["id"].to_pylist() == [1, 400_001, 800_001]


def test_what_the_sample_missed_is_rescued_and_said(at, caplog):
    at.put("a.json", numbered(0, 45_000) + lines({"id": 0.5, "late": {"a": 1}}) + "{broken\n")
    reader = freshet.read(at.source, **LARGE)
    assert reader.summary is None
    table = table_of(reader)
    rescued = json.loads(table["_rescued_data"][-1].as_py())
    assert (len(table), rescued["id"], rescued["late"]) == (45_001, 0.5, {"a": 1})
    assert (reader.summary.rows_rescued, reader.summary.bad_records) == (1, 1)
    assert [(bad.path, bad.line, bad.record) for bad in reader.summary.bad] == [("a.json", 45_002, "{broken")]
    assert "_rescued_data, first at a.json line 45001" in caplog.text
    assert "1 bad record, first at a.json line 45002" in caplog.text
    with pytest.raises(OSError, match="max-rescued"):
        pyarrow.table(strict := freshet.read(at.source, max_rescued=0, **LARGE))
    with pytest.raises(freshet.LimitError):
        _ = strict.summary
    assert table_of(freshet.read(at.source, memory="16MB", sample="all"))["late"][-1].as_py() == {"a": 1}


def test_columns_that_were_empty_in_the_sample_keep_their_later_values(at):
    empty = {"n": None, "list": [], "object": {}}
    at.put("a.json", lines(empty) + numbered(0, 45_000) + lines({"n": 1, "list": [2], "object": {"k": 3}}))
    last = table_of(freshet.read(at.source, **LARGE)).slice(45_001).to_pylist()[0]
    assert (last["n"], last["list"], last["object"], last["_rescued_data"]) == ("1", ["2"], [("k", "3")], None)


def test_numbers_that_were_given_in_the_wrong_spelling_fail_the_stream(at):
    at.put("a.csv", "n;text\n" + f"1.234;{'x' * 200}\n" * 45_000 + "1.234,5;x\n")
    options = {"schema": "n DOUBLE, text STRING", "memory": "16MB"}
    at.load("--schema", options["schema"])
    loaded = sorted(at.delta().to_pyarrow_table()["n"].to_pylist(), key=str)
    assert sorted(table_of(freshet.read(at.source, sample="all", **options))["n"].to_pylist(), key=str) == loaded
    with pytest.raises(OSError, match="sample=all"):
        pyarrow.table(freshet.read(at.source, sample="1MB", **options))


def test_an_unreadable_file_is_an_error_unless_it_may_be_ignored(at, caplog):
    at.put("a.json", lines({"id": 1}))
    at.put("b.json.gz", gzip.compress(lines({"id": 2, "other": 1}).encode())[:-6])
    at.put("c.png", "?")
    with pytest.raises(freshet.FilesHeldError, match=r"b.json.gz.*1 more file"):
        freshet.read(at.source)
    reader = freshet.read(at.source, ignoreCorruptFiles=True)
    assert table_of(reader).to_pylist() == [{"id": 1, "_rescued_data": None, "_source_file": "a.json"}]
    assert [file.path for file in reader.summary.held] == ["b.json.gz", "c.png"]
    assert "c.png" in caplog.text


def test_a_large_file_that_breaks_off_fails_the_stream(at):
    at.put("a.json.gz", gzip.compress(numbered(0, 20_000).encode(), 0)[:-100_000])
    reader = freshet.read(at.source, ignoreCorruptFiles=True, **LARGE)
    with pytest.raises(OSError, match=r"a.json.gz.*after [\d,]+ rows"):
        pyarrow.table(reader)
    with pytest.raises(freshet.FilesHeldError):
        _ = reader.summary


def test_a_file_that_is_still_open_gives_its_finished_records_and_is_named(at, caplog):
    with open(at.source / "a.json", "w") as file:
        file.write('{"id": 1}\n{"id": ')
        file.flush()
        assert table_of(freshet.read(at.source))["id"].to_pylist() == [1]
    assert "a.json: it is still open" in caplog.text


@pytest.mark.parametrize("name", ["a.json.gz", "a.json"])
def test_a_small_compressed_file_is_not_taken_for_an_open_one(at, caplog, name):
    at.put(name, gzip.compress(lines({"id": 1}).encode()))
    reader = freshet.read(at.source)
    assert table_of(reader)["id"].to_pylist() == [1]
    assert (reader.summary.held, reader.summary.files_waiting, caplog.text) == ([], 0, "")


def test_files_that_have_gone_since_the_listing_are_named(at, caplog):
    small, large = at.put("a.json", numbered(0, 1)), at.put("b.json", numbered(1, 45_000))
    at.put("c.json", numbered(45_001, 1))
    reader = freshet.read(at.source, **LARGE)
    small.rename(at.source / "a.json.1")
    large.unlink()
    assert table_of(reader)["id"].to_pylist() == [45_001]
    assert [file.path for file in reader.summary.held] == ["a.json", "b.json"]
    assert "b.json: it was deleted or renamed" in caplog.text


@pytest.mark.parametrize("options", [{}, LARGE], ids=["whole", "streamed"])
def test_a_select_list_and_a_filter_apply(at, options):
    at.put("a.json", numbered(0, 45_000))
    reader = freshet.read(at.source, selectList="id * 2 AS twice", rowFilter="id % 20000 = 1", **options)
    assert table_of(reader).to_pydict() == {"twice": [2, 40_002, 80_002]}
    with pytest.raises(freshet.UsageError, match="absent"):
        freshet.read(at.source, selectList="absent + 1 AS x", **options)


def test_sources_and_options_that_make_no_sense(at):
    assert table_of(freshet.read(at.source)).shape == (0, 2)
    with pytest.raises(freshet.Error, match="absent"):
        freshet.read(at.root / "absent")
    with pytest.raises(freshet.UsageError, match="partition_by is about a table"):
        freshet.read(at.source, partition_by="day")
    with pytest.raises(freshet.UsageError, match="did you mean sample"):
        freshet.read(at.source, smaple="all")
    at.put("a.json", lines({"id": 1}))
    at.load()
    with pytest.raises(freshet.UsageError, match="is a Delta table"):
        freshet.read(at.table)
    with pytest.raises(freshet.FilesHeldError, match="belongs to the Delta table"):
        freshet.read(at.root, glob="*.parquet")


def test_a_consumer_that_stops_early_frees_the_file_and_keeps_its_batch(at):
    path = str(at.put("a.json", numbered(0, 200_000)))
    stream = pyarrow.RecordBatchReader.from_stream(freshet.read(path, **THREADED))
    column = stream.read_next_batch()["id"]

    def is_open():
        return path in (os.path.realpath(f"/proc/self/fd/{fd}") for fd in os.listdir("/proc/self/fd"))

    assert is_open()
    del stream
    eventually(lambda: not is_open())
    assert column.to_pylist() == list(range(len(column)))


def test_duckdb_queries_a_reader_more_than_once(at):
    python = REPOSITORY / ".env/peers/bin/python"
    if not python.exists():
        pytest.skip("DuckDB is in the peers' environment, which `./dev bench` makes")
    at.put("a.json", numbered(0, 45_000))
    script = f"""
import duckdb, freshet
events = freshet.read({str(at.source)!r}, **{LARGE})
for query in ("id FROM events LIMIT 1", "sum(id) FROM events", "count(*) FROM events JOIN events AS e USING (id)"):
    print(duckdb.sql("SELECT " + query).fetchall()[0][0])
"""
    assert subprocess.check_output([python, "-c", script], timeout=120).split() == [b"0", b"1012477500", b"45000"]
