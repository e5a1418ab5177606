"""A Delta table that delta-rs writes, as a stream's source."""

import json
import shutil
import subprocess
from datetime import UTC, datetime

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from events import event, lines, summary


class Source:
    """Row n is dated n seconds in, and has a window of its own. A row that comes twice or out of order is late."""

    def __init__(self, at):
        self.at = at
        self.path = at.root / "events"
        self.count = 0
        self.delay = "0s"

    def rows(self, numbers, **columns):
        times = [datetime.fromtimestamp(1_700_000_000 + n, UTC) for n in numbers]
        return pa.table({"n": numbers, "ts": times, "part": [f"p {n // 4}" for n in numbers], **columns})

    def append(self, commits=1, columns=None, **options):
        for _ in range(commits):
            rows = self.rows([self.count, self.count + 1], **columns or {})
            write_deltalake(self.path, rows, mode="append", **options)
            self.count += 2

    def delta(self):
        return DeltaTable(self.path)

    def log_file(self, version):
        return self.path / f"_delta_log/{version:020}.json"

    def actions(self, version):
        return list(map(json.loads, self.log_file(version).read_text().splitlines()))

    def rewrite(self, version, actions):
        self.log_file(version).write_text("\n".join(map(json.dumps, actions)))

    def arguments(self):
        windows = (
            "--time",
            "ts",
            "--watermark",
            self.delay,
            "--window",
            "1s",
            "--by",
            "n, part",
            "--agg",
            "count(*) AS c",
        )
        return ["aggregate", self.path, self.at.table, *windows]

    def run(self, *flags, status=0):
        """How many rows were read, and how many of them were late."""
        summary = ([{}] + self.at.run(*self.arguments(), "--json", *flags, status=status))[-1]
        return summary.get("rows_read", 0), summary.get("rows_late", 0)

    def check_gave(self, numbers, *flags):
        self.run("--flush", *flags)
        rows = self.at.rows("n")
        assert [(row["n"], row["part"], row["c"]) for row in rows] == [(n, f"p {n // 4}", 1) for n in numbers]


@pytest.fixture
def source(at):
    return Source(at)


def test_the_snapshot_comes_first_and_then_each_commit_once(source):
    source.append(3)
    assert source.run() == (6, 0)
    assert source.run() == (0, 0)
    source.append(2)
    assert source.run() == (4, 0)
    source.check_gave(range(10))


def test_compaction_gives_no_rows_again(source):
    source.append(2)
    source.run()
    source.append()
    source.delta().optimize.compact()
    source.append()
    assert source.run() == (4, 0)
    source.check_gave(range(8))


def test_the_snapshot_puts_a_compacted_file_where_its_rows_were(source):
    source.append(6, partition_by="part")
    source.delta().optimize.compact([("part", "=", "p 1")])
    source.delta().optimize.compact([("part", "=", "p 0")])
    source.delta().create_checkpoint()
    assert source.run("--max-files", 1) == (12, 0)
    source.check_gave(range(12))


def test_a_snapshot_whose_commits_have_expired_goes_by_the_files_times(source):
    source.append(5)
    source.delta().create_checkpoint()
    for version in range(4):
        source.log_file(version).unlink()
    assert source.run("--max-files", 1) == (10, 0)


def test_a_stopped_snapshot_keeps_its_order_when_the_log_that_told_it_expires(source):
    source.append(6, partition_by="part")
    source.delta().optimize.compact([("part", "=", "p 1")])
    source.delta().optimize.compact([("part", "=", "p 0")])
    source.delta().create_checkpoint()
    folder = next(source.path.glob("part=p*2"))
    folder.rename(source.at.root / "away")
    source.run("--max-files", 1, status=1)
    (source.at.root / "away").rename(folder)
    for version in range(7):
        source.log_file(version).unlink()
    source.append(partition_by="part")
    assert source.run("--max-files", 1) == (6, 0)
    source.check_gave(range(14))


def test_one_commit_is_read_in_several_batches(source):
    source.append(partition_by="part")
    source.delay = "1h"
    source.run()
    write_deltalake(source.path, source.rows(list(range(2, 20))), mode="append")
    before = source.at.delta().version()
    assert source.run("--max-files", 2) == (18, 0)
    assert source.at.delta().version() == before + 3
    source.check_gave(range(20))


def merge(source):
    changes = source.delta().merge(source.rows([1]), "s.n = t.n", source_alias="s", target_alias="t")
    changes.when_matched_update_all().execute()


CHANGES = {
    "DELETE": lambda source: source.delta().delete("n = 1"),
    "UPDATE": lambda source: source.delta().update({"part": "'other'"}, predicate="n = 1"),
    "MERGE": merge,
    "WRITE": lambda source: write_deltalake(source.path, source.rows([0]), mode="overwrite"),
    "RESTORE": lambda source: source.delta().restore(0),
}


@pytest.mark.parametrize("operation", CHANGES)
def test_a_commit_that_changes_rows_is_refused_by_version_until_it_is_skipped(source, operation):
    source.append()
    source.run()
    source.append()
    CHANGES[operation](source)
    source.append()
    for _ in range(2):
        source.run(status=1)
        assert f"version 2 of {source.path} ({operation})" in source.at.stderr
        assert "--on-table-change" in source.at.stderr
    assert source.run("--on-table-change", "skip") == (2, 0)
    source.check_gave(range(6))


def test_append_takes_the_rows_of_rewritten_files(source):
    source.append(2)
    source.run()
    CHANGES["UPDATE"](source)
    assert source.run("--on-table-change", "append") == (2, 2)


def test_ignoring_deletes_lets_only_whole_files_go(source):
    source.append(4, partition_by="part")
    source.run()
    source.delta().delete("part = 'p 0'")
    assert source.run("--on-table-change", "ignore-deletes") == (0, 0)
    source.delta().delete("n = 5")
    source.run("--on-table-change", "ignore-deletes", status=1)
    assert "version 5" in source.at.stderr


def test_a_restore_that_only_brings_files_back_is_a_change(source):
    source.append(2)
    source.delta().delete("n < 2")
    source.run()
    source.delta().restore(1)
    source.run(status=1)
    assert "RESTORE" in source.at.stderr


def test_changes_before_the_first_read_are_no_error(source):
    source.append(3)
    CHANGES["DELETE"](source)
    assert source.run("--max-files", 1) == (5, 0)
    source.check_gave([0, 2, 3, 4, 5])


def test_an_expired_commit_is_an_error(source):
    source.append()
    source.run()
    source.append(3)
    source.delta().create_checkpoint()
    for version in range(3):
        source.log_file(version).unlink()
    source.run(status=1)
    assert "no longer holds version 1" in source.at.stderr


def test_a_vacuumed_file_is_an_error(source):
    source.append()
    source.run()
    source.append()
    source.delta().optimize.compact()
    source.delta().vacuum(0, dry_run=False, enforce_retention_duration=False)
    source.run(status=1)
    assert "is gone, as after a vacuum" in source.at.stderr


def test_a_replaced_table_is_an_error(source):
    source.append()
    source.run()
    shutil.rmtree(source.path)
    source.append(3)
    source.run(status=1)
    assert "was removed or replaced" in source.at.stderr


@pytest.mark.parametrize("commits", [0, 2])
def test_so_is_an_older_copy_even_once_it_has_caught_up(source, commits):
    source.append()
    copy = shutil.copytree(source.path, source.at.root / "copy")
    source.append()
    source.run()
    shutil.rmtree(source.path)
    copy.rename(source.path)
    source.append(commits)
    source.run(status=1)
    assert "no longer has the version 1" in source.at.stderr


def test_a_new_column_keeps_the_state(source):
    source.append()
    source.run()
    source.append()
    source.append(columns={"extra": ["a", "b"]}, schema_mode="merge")
    assert source.run() == (4, 0)
    source.check_gave(range(6))


def test_files_from_before_other_partition_columns_are_refused(source):
    source.append()
    source.run()
    source.append()
    actions = source.actions(0)
    metadata = next(action["metaData"] for action in actions if "metaData" in action)
    source.rewrite(2, [{"metaData": metadata | {"partitionColumns": ["part"]}}])
    source.run(status=1)
    assert "other partition columns" in source.at.stderr


def test_mapped_columns_are_read_by_their_physical_names(source):
    rows = source.rows([0, 1]).rename_columns(["c0", "c1", "c2"])
    write_deltalake(source.path, rows, partition_by="c2")
    actions = source.actions(0)
    for action in actions:
        if "protocol" in action:
            action["protocol"] = {"minReaderVersion": 2, "minWriterVersion": 5}
        if metadata := action.get("metaData"):
            schema = json.loads(metadata["schemaString"])
            for number, (field, name) in enumerate(zip(schema["fields"], ["n", "ts", "part"], strict=True)):
                mapping = {"delta.columnMapping.id": number + 1, "delta.columnMapping.physicalName": field["name"]}
                field |= {"name": name, "metadata": mapping}
            metadata |= {"schemaString": json.dumps(schema), "partitionColumns": ["part"]}
            metadata["configuration"] = {"delta.columnMapping.mode": "name", "delta.columnMapping.maxColumnId": "3"}
    source.rewrite(0, actions)
    source.check_gave(range(2))


def test_a_deletion_vector_is_refused_by_name(source):
    source.append()
    actions = source.actions(0)
    for action in actions:
        if "protocol" in action:
            features = {"readerFeatures": ["deletionVectors"], "writerFeatures": ["deletionVectors"]}
            action["protocol"] = {"minReaderVersion": 3, "minWriterVersion": 7, **features}
        if "add" in action:
            vector = {"storageType": "u", "pathOrInlineDv": "a" * 20, "offset": 1, "sizeInBytes": 34, "cardinality": 1}
            action["add"]["deletionVector"] = vector
    source.rewrite(0, actions)
    source.run(status=1)
    assert "deletionVectors" in source.at.stderr


def test_following_takes_commits_as_they_come(source):
    source.append()
    with subprocess.Popen(source.at.command(*source.arguments(), "--follow", "--trigger", "50ms")) as process:
        try:
            source.at.wait_for(1)
            source.append(2)
            source.delta().optimize.compact()
            source.append()
            source.at.wait_for(7)
            process.terminate()
            assert process.wait(60) == 0
        finally:
            process.kill()
    source.check_gave(range(8))


COUNT = ("--time", "ts", "--watermark", "0s", "--window", "1s", "--agg", "count(*) AS c")


def test_a_table_that_a_watch_has_begun_is_waited_for(at):
    events = at.root / "events"
    (events / "_freshet/begun").mkdir(parents=True)
    at.run("aggregate", events, at.table, *COUNT, status=1)
    assert "no commit yet" in at.stderr
    command = at.command("aggregate", events, at.table, *COUNT, "--follow")
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "waiting for the first commit" in process.stderr.readline()
            at.put("1.json", lines(event(0), event(5)))
            at.run("load", at.source, events)
            at.wait_for(1)
        finally:
            process.terminate()
    at.run("aggregate", events, at.table, *COUNT, "--flush")
    assert at.column("c") == [1, 1]


def test_a_folder_that_becomes_a_table_is_not_read_as_files(at):
    events = at.root / "events"
    events.mkdir()
    command = at.command("aggregate", events, at.table, *COUNT, "--follow")
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "watching" in process.stderr.readline()
            at.put("1.json", lines(event(0)))
            at.run("load", at.source, events)
            assert process.wait(60) == 1 and "is a Delta table" in process.stderr.read()
        finally:
            process.kill()
    at.run("aggregate", events, at.table, *COUNT, "--flush")
    assert at.column("c") == [1]


def test_a_synced_table_gives_its_inserts_and_stops_at_an_update(at, db):
    def sync_and_count(statement, status=0):
        db.execute(statement)
        at.sync(db.url, "--from", "t")
        return summary(at, "aggregate", at.table, at.root / "counts", *COUNT, status=status).get("rows_read")

    db.execute("CREATE TABLE t (id int PRIMARY KEY, ts timestamp)")
    for id in (2, 1, 3):
        assert sync_and_count(f"INSERT INTO t VALUES ({id}, '2024-01-01'), ({id + 10}, '2024-01-01')") == 2
    sync_and_count("UPDATE t SET ts = '2024-01-02' WHERE id = 1", status=1)
    assert "--on-table-change" in at.stderr


def test_a_join_whose_sources_lookup_and_output_are_in_a_bucket(cloud):
    bucket = cloud.bucket.url
    cloud.bucket.put("names/1.json", lines({"ad": 1, "name": "one"}).encode())
    cloud.run("load", f"{bucket}/names", f"{bucket}/dimension")
    flags = ("--on", "ad", "--time", "ts", "--watermark", "5s", "--within", "1s", "--settle", "0")
    lookup = ("--lookup", f"{bucket}/dimension", "--lookup-on", "ad")
    for n in range(3):
        cloud.put(f"{n}.json", lines(event(n, ad=1, n=n), event(n, ad=1, n=n)))
        cloud.run("load", cloud.source, f"{bucket}/unique", "--dedupe", "n")
        cloud.run("optimize", f"{bucket}/unique")
        cloud.bucket.put(f"clicks/{n}.json", lines(event(n + 1, ad=1, n=n)).encode())
        cloud.run("join", f"{bucket}/unique", f"{bucket}/clicks", cloud.table, *flags, *lookup)
        shutil.rmtree(cloud.root / "cache", ignore_errors=True)
    got = sorted((row["n"], row["right_n"], row["name"]) for row in cloud.rows())
    assert got == [(n, other, "one") for n, other in [(0, 0), (1, 0), (1, 1), (2, 0), (2, 1), (2, 2)]]


def test_a_restore_of_the_output_is_accepted_by_the_sources_id(source):
    for _ in range(2):
        source.append()
        source.run()
    source.at.delta().restore(0)
    source.append()
    source.run(status=1)
    (ledger,) = (path for path in (source.at.table / "_freshet").iterdir() if path.name.startswith("events"))
    source.at.run("skip", source.at.table, "--source-id", ledger.name)
    assert source.run() == (2, 0)


def test_a_plain_load_does_not_take_a_tables_files(at):
    at.put("1.json", '{"n": 1, "day": 1}\n')
    events = at.root / "lake" / "events"
    at.run("load", at.source, events, "--partition-by", "day")
    for command in (["load"], ["load", "--dry-run"], ["watch"]):
        for source in (events, events / "day=1", f"{events}/*/*.parquet"):
            at.run(*command, source, at.table, status=2)
            assert f"{events} is a Delta table" in at.stderr
    at.run("sql", f"COPY INTO '{at.table}' FROM '{events}' FILEFORMAT = PARQUET", status=2)

    data = next(events.glob("*/*.parquet"))
    (events.parent / "plain.parquet").write_bytes(data.read_bytes())
    at.run("load", events.parent, at.table, status=4)
    assert "it belongs to the Delta table events" in at.stderr
    assert at.column("n") == [1]
