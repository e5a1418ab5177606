"""Tables that earlier releases wrote. Each archive has the format or release of its name, and never changes."""

import tarfile

from landing import REPOSITORY


def unpack(at, name):
    with tarfile.open(REPOSITORY / f"tests/fixtures/{name}.tar.gz") as archive:
        archive.extractall(at.root, filter="data")


def test_a_ledger_of_format_1_opens_whole_and_goes_on(at):
    """Three loads from /srv/landing, with a snapshot after the second."""
    unpack(at, "ledger-1")
    at.put("a.json", '{"id":1}\nnot json\n')
    at.put("b.json", '{"id":2,"name":"b"}\n')
    at.put("c.json", '{"id":3}\n')
    at.put("d.json", '{"id":4}\n')
    assert at.load("--source-id", "landing")["files_loaded"] == 1
    for _ in range(2):
        history = [batch for batch in at.run("history", at.table, "--json") if batch["rows"]]
        assert [[change["column"] for change in batch["schema_changes"]] for batch in history] == [
            ["id"],
            ["name"],
            [],
            [],
        ]
        assert [bad["record"] for bad in at.bad()] == ["not json"]
        assert at.load()["files_loaded"] == 0
        assert at.column("id") == [1, 2, 3, 4]
        at.run("optimize", at.table)


def test_a_table_of_release_0_2_opens_whole_and_goes_on(at):
    """Three loads into a partitioned table, with a snapshot after the second. The archive has their files too."""
    unpack(at, "release-0.2")
    at.source = at.root / "landing"
    assert [batch["rows"] for batch in at.run("history", at.table, "--json") if batch["rows"]] == [1, 1, 1]
    assert [bad["record"] for bad in at.bad()] == ["not json"]
    at.put("e.json", '{"id":4,"region":"south"}\n')
    summary = at.load("--source-id", "landing", status=4)
    assert (summary["files_loaded"], summary["files_held"]) == (1, 1)
    assert at.column("region", by="id") == ["north", "south", "north", "south"]
    assert at.rescued("id") == [{}, {}, {"age": "old"}, {}]


def test_streams_of_release_0_2_keep_their_state(at):
    """Each has read trades 1 and 2, at 00:01 and 00:21. The second's window is open."""
    unpack(at, "release-0.2")
    at.source = at.root / "trades"
    at.put("b.json", '{"id":2,"ts":"2026-01-01T00:22:00Z","price":4}\n{"id":3,"ts":"2026-01-01T00:50:00Z","price":8}\n')
    flags = ("--source-id", "trades", "--time", "ts", "--watermark")
    at.table = at.root / "bars"
    at.run("aggregate", at.source, at.table, *flags, "10m", "--window", "5m", "--agg", "sum(price) AS total")
    assert at.column("total") == [1, 6]
    at.table = at.root / "unique"
    at.load(*flags, "1h", "--dedupe", "id")
    assert at.column("price") == [1, 2, 8]


def test_a_sync_of_release_0_2_goes_on(at, db):
    unpack(at, "release-0.2")
    at.table = at.root / "orders"
    db.execute(
        "CREATE TABLE orders (id int PRIMARY KEY, total int, version bigint)",
        "INSERT INTO orders VALUES (1, 10, 1), (2, 21, 3), (3, 30, 4)",
    )
    summary = at.sync(db.url, "--from", "orders", "--cursor", "version", "--source-id", "orders")
    assert (summary["rows_inserted"], summary["rows_updated"]) == (1, 1)
    assert at.column("total", by="id") == [10, 21, 30]
