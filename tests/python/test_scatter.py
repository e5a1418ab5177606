"""What `freshet.spark.load` does, with its tasks run in this process in place of Spark's."""

import gzip
import json
import logging
import os
import random
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import freshet
import pytest
from api_server import keep_private
from freshet import _native
from freshet._options import encoded
from landing import Landing
from unity_server import ANN, UnityServer

pytestmark = pytest.mark.filterwarnings("ignore::freshet.FilesHeldWarning")
# A file that is read within a tick of the clock that stamped it is compared again by the next load.
TICK_SECONDS = 0.025


def run_here(brief, tasks):
    return [_native.run_task(brief, task, 1) for task in tasks]


def scatter(at, run=run_here, tasks=3, listing_files=200_000, **options):
    """The summary, with the number of tasks in each round."""
    rounds = []

    def counting(brief, tasks):
        rounds.append(len(tasks))
        return run(brief, tasks)

    output, _ = _native.load_on_cluster([at.source, at.table], encoded(options), counting, 2, tasks, listing_files)
    return json.loads(output) | {"rounds": rounds}


def put_numbered(at, count, name="{0}.json"):
    for n in range(count):
        at.put(name.format(n, n % 7, n % 3), json.dumps({"n": n}) + "\n")


def data_files(at):
    return {path.name for path in at.table.glob("*.parquet")}


VALUES = [
    [1, 22, -3],
    [1.5, 2],
    ["x", "00420"],
    [None],
    [True],
    ["2024-01-31"],
    ["2024-01-31T10:00:00Z"],
    ["03/04/2021"],
    ["23/04/2021"],
    [2**70],
    [{"a": 1}, {"b": "x"}, {}],
    [{"A": 2.5}],
    [[], [1]],
    [[{"a": None}], [{"c": 1}]],
]


def put_messy_files(at, dice, first):
    """Each column keeps to a few kinds of value, so that some guesses hold and some do not."""
    kinds = {name: dice.sample(VALUES, dice.choice([1, 1, 2, 3])) for name in ["a", "A", "b", "c d", "e", f"f{first}"]}
    for n in range(first, first + dice.randint(3, 12)):
        own = {name: dice.choice(kinds[name]) for name in dice.sample(sorted(kinds), dice.randint(0, 4))}
        rows = [{"id": n * 10 + i} | {name: dice.choice(own[name]) for name in own} for i in range(dice.randint(0, 4))]
        folder = dice.choice(["", "", "x/", "x/y/", "day=1/", "day=2/", "z/day=3/"])
        if dice.random() < 0.3:
            cells = [["" if v is None or isinstance(v, dict | list) else str(v) for v in row.values()] for row in rows]
            at.put(f"{folder}{n}.csv", "".join(",".join(line) + "\n" for line in [["id", *own], *cells]))
            continue
        text = "".join(json.dumps(row) + "\n" + dice.choice(["", "", "", "", "{oops\n"]) for row in rows)
        if dice.random() < 0.15:
            at.put(f"{folder}{n}.json.gz", gzip.compress((text + '{"unseen": 1}\n' * 50_000).encode())[:-9])
        else:
            at.put(f"{folder}{n}.{dice.choice(['json'] * 9 + ['odd'])}", text)


OPTIONS = [
    {},
    {"evolution": "addNewColumnsWithTypeWidening"},
    {"evolution": "rescue", "hints": "a BIGINT"},
    {"evolution": "none"},
    {"evolution": "failOnNewColumns"},
    {"stop_on_new_columns": True},
    {"schema": "id BIGINT NOT NULL, a INT, b DATE"},
    {"partition_by": "day", "hints": "day INT"},
    {"partition_by": "b"},
    {"max_files": 4},
    {"max_bad": 2},
    {"mode": "DROPMALFORMED", "inferColumnTypes": False},
    {"selectList": "id, id * 2 AS twice, e, string(b) AS b, _metadata.file_name AS name", "rowFilter": "id % 4 <> 1"},
    {"expectation": ["CONSTRAINT c EXPECT (id % 3 > 0) ON VIOLATION DROP ROW", "CONSTRAINT d EXPECT (a IS NULL)"]},
    {"selectList": "*, e.a AS inner"},
    {"on_change": "replace"},
]


def outcome_of(at, caplog, load):
    """All that a user can see of a load and of the table after it, but for times and the data files' names."""
    caplog.clear()
    try:
        summary = {k: v for k, v in load().items() if k not in ("seconds", "bytes_written", "rounds")}
    except freshet.Error as error:
        summary = (type(error), str(error).replace(str(at.table), "TABLE"))
    said = [line.replace(str(at.table), "TABLE") for line in caplog.messages if not line.startswith("Loaded")]
    if not any(at.table.glob("_delta_log/*.json")):
        return summary, said

    def sorted_without_times(records):
        return sorted(json.dumps({k: v for k, v in record.items() if "time" not in k}) for record in records)

    table = at.delta()
    rows = sorted(map(repr, table.to_pyarrow_table().to_pylist()))
    files, bad = map(sorted_without_times, (freshet.files(at.table), freshet.bad(at.table)))
    return summary, said, json.loads(table.schema().to_json()), table.metadata().partition_columns, rows, files, bad


@pytest.mark.parametrize("seed", [*range(16), *(pytest.param(n, marks=pytest.mark.long) for n in range(16, 640))])
def test_any_number_of_tasks_gives_what_one_machine_does(at, caplog, seed):
    caplog.set_level(logging.INFO, "freshet")
    dice = random.Random(seed)
    options = OPTIONS[seed % len(OPTIONS)] | {"settle": 0}
    (at.root / "alone").mkdir()
    alone = Landing(at.root / "alone")
    alone.source = at.source
    for first in (100, 200):
        put_messy_files(at, dice, first)
        time.sleep(TICK_SECONDS)
        how = {"tasks": dice.randint(1, 12), "listing_files": dice.choice([1, 40, 1000])}
        wanted = outcome_of(alone, caplog, lambda: freshet.load(alone.source, alone.table, **options))
        found = outcome_of(at, caplog, lambda how=how: scatter(at, **how, **options))
        for part, same in reversed(list(zip(found, wanted, strict=True))):
            assert part == same
        for path in sorted(at.source.rglob("*.json"))[:3]:
            change = dice.choice(["grow", "rewrite", "rename"])
            if change == "rename":
                path.rename(path.with_name("was-" + path.name))
            else:
                path.write_text((path.read_text() if change == "grow" else "") + '{"id": 7, "late": 1}\n')


def test_a_second_source_keeps_its_labels_and_the_tables_constraints(at):
    freshet.sql(f"CREATE TABLE '{at.table}' (n BIGINT CONSTRAINT small CHECK (n < 3), _source_file STRING)")
    at.put("first.json", '{"n": -1}\n')
    at.load()
    at.source = at.root / "second"
    put_numbered(at, 5)
    summary = scatter(at, source_id="two")
    assert (summary["rows_written"], summary["bad_records"]) == (3, 2)
    assert at.column("_source_file", by="n") == ["first.json", "0.json//two", "1.json//two", "2.json//two"]


def test_a_table_may_be_a_name_in_the_catalog(at, monkeypatch):
    keep_private(at, monkeypatch)
    monkeypatch.setenv("UNITY_CATALOG_TOKEN", ANN)
    put_numbered(at, 3)
    named = SimpleNamespace(source=at.source, table="main.sales.orders")
    with UnityServer() as unity:
        assert scatter(named, catalog=unity.url, location=at.table)["rounds"] == [3]
        assert unity.columns(named.table) == {"n": "bigint"}
        at.put("3.json", '{"n": 3, "late": true}\n')
        assert scatter(named, catalog=unity.url)["files_loaded"] == 1
        assert unity.columns(named.table) == {"n": "bigint", "late": "boolean"}
    assert at.column("n") == [0, 1, 2, 3]


def test_a_query_that_suits_only_the_whole_batch(at):
    at.put("1.json", '{"v": true}\n')
    at.put("2.json", '{"v": "7"}\n')
    at.put("3.json", '{"v": [1]}\n')
    scatter(at, selectList="*, v || '!' AS loud")
    assert at.column("loud") == ["7!", "[1]!", "true!"]


def test_a_partition_column_that_one_task_takes_for_a_struct(at):
    at.put("1.json", '{"n": 1, "p": {"a": 1}}\n')
    with pytest.raises(freshet.Error, match="^cannot partition by p, which is STRUCT"):
        scatter(at, partition_by="p")
    assert not data_files(at)
    at.put("2.json", '{"n": 2, "p": "x"}\n')
    scatter(at, partition_by="p")
    assert at.column("p", by="n") == ['{"a":1}', "x"] and not data_files(at)


def test_repeated_and_lost_attempts_leave_only_orphans(at):
    put_numbered(at, 9)
    at.put("3.json", '{"n": 3}\n{oops\n')
    assert scatter(at, lambda *work: [run_here(*work), run_here(*work), run_here(*work)][1])["rows_written"] == 9
    at.put("9.json", '{"n": 9}\n')
    with pytest.raises(freshet.Error, match="the job was lost"):
        scatter(at, lambda *work: run_here(*work) and "the job was lost")
    assert at.load()["rows_written"] == 1

    live = {os.path.basename(uri) for uri in at.delta().file_uris()}
    assert len(data_files(at) - live) == 7 and len(list(at.table.rglob("*.jsonl"))) == 3
    days_ago = time.time() - 3 * 86400
    for path in [*at.table.glob("*.parquet"), *at.table.rglob("*.jsonl")]:
        os.utime(path, (days_ago, days_ago))
    at.run("vacuum", at.table)
    assert data_files(at) == live and len(list(at.table.rglob("*.jsonl"))) == 1
    assert at.column("n") == list(range(10)) and len(at.bad()) == 1


def test_a_file_that_fails_when_it_is_read_again_leaves_no_trace(at):
    at.put("1.json", '{"n": 1}\n')
    at.put("2.json", '{"n": 2.5}\n')
    spoiled = at.put("3.json.gz", gzip.compress(b'{"n": 3, "only_here": 1}\n'))

    def run(*work):
        replies = run_here(*work)
        spoiled.write_bytes(spoiled.read_bytes()[:20])
        return replies

    summary = scatter(at, run)
    assert (summary["files_held"], summary["rounds"]) == (1, [3, 2, 3, 1])
    assert at.types() == {"n": "double"} and at.column("n") == [1, 2.5] and len(data_files(at)) == 2


def test_a_file_that_is_deleted_meanwhile_is_no_error(at):
    put_numbered(at, 3)
    assert scatter(at, lambda *work: (at.source / "1.json").unlink() or run_here(*work))["files_loaded"] == 2


def test_a_commit_that_conflicts_reads_the_batch_again(at):
    at.put("first.json", '{"n": -1}\n')
    at.load()
    put_numbered(at, 3)
    changes = [f"ALTER TABLE '{at.table}' ADD CONSTRAINT small CHECK (n < 2)"]
    summary = scatter(at, lambda *work: [changes and at.run("sql", changes.pop()), run_here(*work)][1])
    assert summary["rounds"] == [3, 3] and at.column("n") == [-1, 0, 1] and len(data_files(at)) == 3


def test_a_load_on_one_machine_is_kept_out_meanwhile(at):
    put_numbered(at, 3)
    scatter(at, lambda *work: [at.load(status=1), run_here(*work)][1])
    assert "another Freshet run" in at.stderr
    assert at.load()["files_loaded"] == 0


@contextmanager
def replaced(folder, make):
    """As a machine sees it that has something else at this path."""
    aside = folder.rename(folder.with_name("aside"))
    make(aside, folder)
    try:
        yield
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        aside.rename(folder)


VIEWS = {
    "nothing": lambda real, seen: None,
    "an empty folder": lambda real, seen: seen.mkdir(),
    "a copy": lambda real, seen: shutil.copytree(real, seen, copy_function=shutil.copyfile),
}


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize(("place", "listing_files"), [("source", 1), ("source", 1000), ("table", 1000)])
def test_a_worker_that_sees_another_place_is_an_error(at, place, listing_files, view):
    put_numbered(at, 6, "{2}/{0}.json")
    time.sleep(TICK_SECONDS)

    def run(*work):
        with replaced(getattr(at, place), VIEWS[view]):
            return run_here(*work)

    with pytest.raises(freshet.Error, match=f"{getattr(at, place)} is not the same for the driver and for"):
        scatter(at, run, listing_files=listing_files, settle=0)
    assert at.row_count() == 0 and not data_files(at)


@pytest.mark.parametrize("folder", "012345")
def test_a_worker_that_lacks_one_folder_is_an_error(at, folder):
    put_numbered(at, 6, "{0}/{0}.json")

    def run(*work):
        aside = (at.source / folder).rename(at.root / "aside")
        replies = run_here(*work)
        aside.rename(at.source / folder)
        return replies

    with pytest.raises(freshet.Error, match=f"the worker does not see {folder}\\b"):
        scatter(at, run, tasks=1, listing_files=32)
    assert at.row_count() == 0


def test_a_folder_that_is_deleted_meanwhile_is_no_error(at):
    put_numbered(at, 3, "{0}/{0}.json")

    def run(*work):
        shutil.rmtree(at.source / "1", ignore_errors=True)
        return run_here(*work)

    assert scatter(at, run, listing_files=1)["files_loaded"] == 2


@pytest.mark.parametrize("option", [{"dedupe": "n"}, {"lookup": "other", "lookup_on": "n"}, {"dry_run": True}])
def test_what_needs_one_machine_is_refused_by_name(at, option):
    with pytest.raises(freshet.UsageError, match=f"--{next(iter(option)).replace('_', '-')}.* on one machine"):
        scatter(at, **option)
    assert not at.table.exists()


def test_a_tasks_error_keeps_its_kind(at):
    at.put("1.xml", "<rows><row/></rows>")
    with pytest.raises(freshet.UsageError, match="on the worker .*rowValidationXSDPath"):
        scatter(at, rowTag="row", rowValidationXSDPath=at.root / "absent.xsd")


def test_tasks_share_a_listing_with_its_markers_and_links(at):
    put_numbered(at, 60, "{1}/{2}/{0}.json")
    for done in range(6):
        at.put(f"{done}/_SUCCESS", "")
    (at.root / "outside").mkdir()
    (at.root / "outside" / "far.json").write_text('{"n": 100}\n')
    for folder in ("1/0", "4/1", "5/2"):
        (at.source / folder / "link").symlink_to(at.root / "outside")

    summary = scatter(at, listing_files=20, wait_for="_SUCCESS")
    assert (summary["files_loaded"], summary["files_waiting"], summary["files_held"]) == (52, 8, 3)
    assert len(summary["rounds"]) > 3 and max(summary["rounds"][:-1]) == 3
    assert scatter(at, listing_files=20, follow_links=True)["files_loaded"] == 9
    assert at.load("--follow-links")["files_loaded"] == 0
    assert at.column("n") == [*range(60), 100]


def test_tasks_share_a_buckets_listing_by_prefix(cloud):
    put_numbered(cloud, 21, "a{1}/b{2}/{0}.json")
    assert len(scatter(cloud, listing_files=1, glob="a*/b[01]/*.json")["rounds"]) > 2
    assert cloud.column("n") == [n for n in range(21) if n % 3 < 2]


@pytest.mark.parametrize(
    ("cloud", "count", "listing_files"), [("minio", 1050, 1), ("google", 40_000, 11_000)], indirect=["cloud"]
)
def test_tasks_share_a_buckets_listing_by_ranges_of_keys(cloud, count, listing_files):
    def put(n):
        cloud.put(f"{n:05}.json", json.dumps({"n": n}))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(put, range(count)))
    # Files that wait for their marker are counted, and need not be read.
    summary = scatter(cloud, listing_files=listing_files, wait_for="_SUCCESS")
    assert summary["files_waiting"] == count and summary["rounds"]
    assert count < 2000 or max(summary["rounds"]) > 1


@pytest.mark.parametrize("cloud", ["minio", "azurite", "google"], indirect=True)
def test_tasks_get_the_drivers_endpoint_and_credentials(cloud, monkeypatch):
    put_numbered(cloud, 4)

    def run(*work):
        with monkeypatch.context() as worker:
            for name in cloud.bucket.environment(""):
                worker.setenv(name, "http://127.0.0.1:9" if "ENDPOINT" in name or "HOST" in name else "b3RoZXI=")
            return run_here(*work)

    assert scatter(cloud, run, settle=0)["files_loaded"] == 4
    assert cloud.column("n") == [0, 1, 2, 3]
