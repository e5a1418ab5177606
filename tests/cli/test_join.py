"""`freshet join`: examples, columns, bad input and refusals. test_stream_model.py has the seeded comparisons."""

import random
import subprocess
from collections import defaultdict

import pyarrow as pa
import pytest
from deltalake import write_deltalake
from events import event, lines, moment, second, summary
from watcher import eventually, following, land

BOUND = ("--on", "ad", "--time", "ts", "--watermark", "5s", "--within", "0..10s")


@pytest.fixture(autouse=True)
def sides(at):
    for side in ("left", "right"):
        (at.source / side).mkdir()


def join(at, *args, bound=BOUND, left="left", right="right", status=0):
    return summary(at, "join", at.source / left, at.source / right, at.table, *bound, *args, status=status)


def pairs(at, *columns):
    return sorted((tuple(map(row.get, columns)) for row in at.rows()), key=repr)


def test_rows_match_across_runs_within_the_bound(at):
    at.put("left/1.json", lines(event(10, ad=1, n=1), event(10, ad=None, n=2)))
    at.put("right/1.json", lines(event(9, ad=1, n=1), event(10, ad=1, n=2), event(10, ad=None, n=3)))
    assert join(at)["files_loaded"] == 2
    at.put("right/2.json", lines(event(20, ad=1, n=4), event(20.001, ad=1, n=5), event(5, ad=1, n=6)))
    assert join(at)["rows_late"] == 1
    assert pairs(at, "n", "right_n") == [(1, 2), (1, 4)]
    assert list(at.rows()[0]) == ["ts", "ad", "n", "_rescued_data", "right_ts", "right_n", "right_rescued_data"]
    assert [(bad["path"], bad["line"]) for bad in at.bad()] == [("2.json", 3)]


def test_a_left_row_is_written_alone_once_it_can_no_longer_match(at):
    at.put("left/1.json", lines(event(0, ad=1), event(0, ad=2), event(100, ad=3)))
    at.put("right/1.json", lines(event(15, ad=9), event(1, ad=2)))
    assert join(at, "--type", "left")["rows_written"] == 1
    at.put("right/2.json", lines(event(15.001, ad=9)))
    assert join(at, "--type", "left")["rows_written"] == 1
    assert join(at, "--type", "left", "--flush")["state_keys"] == 0
    at.put("right/3.json", lines(event(101, ad=3)))
    assert join(at, "--type", "left")["rows_late"] == 1
    assert [(ad, second(time)) for ad, time in pairs(at, "ad", "right_ts")] == [(1, None), (2, 1), (3, None)]


def test_columns_do_not_depend_on_which_side_came_first_and_new_ones_keep_the_state(at):
    at.put("right/1.json", lines(event(5, ad="7", who={"a": 1}, v=None)))
    join(at)
    at.put("left/1.json", lines(event(1, ad=7)))
    join(at)
    at.put("left/2.json", lines(event(2, ad=7, who="me")))
    at.put("right/2.json", lines(event(6, ad="x", who={"b": [2]}, v=1.5)))
    join(at)
    assert list(at.types())[:3] == ["ts", "ad", "right_ts"]
    assert pairs(at, "ad", "who", "left_who", "v") == [(7, {"a": 1, "b": None}, who, None) for who in ("me", None)]


def test_a_table_and_a_folder_with_a_lookup_a_filter_and_a_select_list(at):
    write_deltalake(at.source / "orders", pa.table({"id": [1, 2, 3], "at": [moment(0)] * 3, "shop": ["a", "b", "a"]}))
    write_deltalake(at.root / "shops", pa.table({"shop": ["a"], "city": ["Oslo"]}))
    at.put("right/1.txt", "".join(f"{order}|{1704067205000}|{order * 10}\n" for order in (1, 2, 3)))
    flags = ("--on", "id = order_id", "--time", "at", "--right-time", "timestamp_millis(ms)", "--watermark", "1m")
    flags += ("--within", "1h", "--lookup", at.root / "shops", "--lookup-on", "shop", "--where", "paid < 30")
    for option in ("format=csv", "sep=|", "header=false", "schema=order_id INT, ms BIGINT, paid INT"):
        flags += ("--right-option", option)
    join(at, "--select", "id, city, paid * 2 AS twice", bound=flags, left="orders")
    assert at.rows("id") == [{"id": 1, "city": "Oslo", "twice": 20}, {"id": 2, "city": None, "twice": 40}]
    assert len(at.run("status", at.table, "--json")) == 2


def test_two_globs_of_one_folder(at):
    at.put("left/shown.json", lines(event(0, ad=1)))
    at.put("left/clicked.json", lines(event(1, ad=1)))
    for written in (1, 0):
        assert join(at, left="left/shown*", right="left/clicked*")["rows_written"] == written


def test_a_rescued_value_is_carried_unless_the_join_reads_it(at):
    at.put("left/1.json", lines(event(0, ad=1)))
    at.put("right/1.json", lines(event(1, ad=1, cost=1, size=1)))
    join(at, "--where", "cost > 0")
    at.put("right/2.json", lines(event(2, ad=1, cost="free"), event(3, ad=1, cost=1, size="big")))
    assert join(at, "--where", "cost > 0")["bad_records"] == 1
    assert '"size":"big"' in at.column("right_rescued_data", "right_ts")[1]


def test_another_definition_or_source_is_refused(at):
    at.put("left/1.json", lines(event(0, ad=1)))
    at.put("right/1.json", lines(event(1, ad=1)))
    (at.source / "other").mkdir()
    join(at)
    for changed in ({"right": "other"}, {"left": "other"}, {"left": "right", "right": "left"}):
        join(at, **changed, status=2)
        assert "To start again" in at.stderr
    join(at, "--type", "left", status=2)
    at.run("load", at.source / "right", at.table, status=2)
    assert at.row_count() == 1


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (("--on", "ad"), "--within"),
        (("--within", "1s"), "--on"),
        (("--on", "ad > 1", "--within", "1s"), "must be equal"),
        (("--on", "ad ts", "--within", "1s"), "no comma"),
        (("--on", "'ad'", "--within", "1s"), "must read a column"),
        (("--on", "ad", "--within", "2s..1s"), "no rows could match"),
        (("--on", "ad = ts", "--within", "1s"), "never equal"),
        (("--on", "ad = add", "--within", "1s"), "no column add"),
        (("--on", "ad", "--within", "1s", "--select", "nothing"), "no column nothing"),
        (("--on", "ad", "--within", "1s", "--dedupe", "ad"), "cannot --dedupe"),
    ],
)
def test_refusals_store_nothing(at, flags, complaint):
    for side in ("left", "right"):
        at.put(f"{side}/1.json", lines(event(0, ad=1)))
    join(at, *flags, bound=("--time", "ts", "--watermark", "1s"), status=2)
    assert complaint in at.stderr
    assert not (at.table / "_delta_log").exists()


def test_a_row_of_totals_leaves_the_time_its_type(at):
    at.put("left/1.csv", "ad,ts\n1,2024-01-01 00:00:01\n2,Total\n")
    at.put("right/1.csv", "ad,ts\n1,2024-01-01 00:00:02\n")
    assert join(at)["bad_records"] == 1
    assert list(at.types().items())[:2] == [("ad", "long"), ("ts", "timestamp_ntz")]
    assert pairs(at, "ad") == [(1,)]


def test_following_both_sides(at):
    command = at.command("join", at.source / "left", at.source / "right", at.table, *BOUND, "--follow")
    with subprocess.Popen(command) as process:
        try:
            for ad in range(1, 4):
                at.put(f"right/{ad}.json", lines(event(ad, ad=ad)))
                at.put(f"left/{ad}.json", lines(event(ad, ad=ad)))
                at.wait_for(ad)
        finally:
            process.terminate()
    assert process.returncode == 0
    assert join(at)["batches"] == 0


def test_each_followed_side_shows_its_own_backlog(at):
    def backlogs():
        return [source["backlog"] for source in at.run("status", at.table, "--json")]

    for side in ("left", "right"):
        at.put(f"{side}/0.json", lines(event(0, ad=0)))
    places = at.source / "left", at.source / "right", at.table
    with following(at, "join", *places, *BOUND, "--follow", "--trigger", "1h") as run:
        run.wait_for(1)
        for name in ("left/1.json", "right/1.json", "right/2.json"):
            land(at, name, lines(event(1, ad=1)))
        eventually(lambda: backlogs() == [1, 2], 10)


@pytest.mark.parametrize("threads", ["1", "3"])
def test_large_batches_with_a_key_that_outgrows_its_memory(at, threads):
    draw = random.Random(1)
    sides = {"left": [], "right": []}
    for run in range(2):
        for side, rows in sides.items():
            numbers = range(run * 20_000, (run + 1) * 20_000)
            new = [{"n": n, "at": n + draw.randrange(9), "ad": draw.choice([0, 0, 0, n // 4])} for n in numbers]
            rows += new
            at.put(f"{side}/{run}.json", lines(*({**row, "pad": "x" * 600 * (side == "right")} for row in new)))
        bound = ("--on", "ad", "--time", "timestamp_seconds(1700000000 + `at`)", "--watermark", "20s")
        flags = ("--within", "0..1s", "--type", "left", "--select", "n, right_n", "--memory", "128MB")
        join(at, *flags, "--threads", threads, *["--flush"] * run, bound=bound)
    right = defaultdict(list)
    for row in sides["right"]:
        right[row["ad"], row["at"]].append(row["n"])
    expected = [
        (row["n"], other)
        for row in sides["left"]
        for other in right[row["ad"], row["at"]] + right[row["ad"], row["at"] + 1] or [None]
    ]
    assert pairs(at, "n", "right_n") == sorted(expected, key=repr)


def test_cleaning_keeps_both_sides_files_and_never_one_folder_under_two(at):
    for side in ("left", "right"):
        at.put(f"{side}/1.json", lines(event(0, ad=1)))
    options = {"": "MOVE", ".moveDestination": at.root / "done", ".retentionDuration": "0s"}
    cleaning = [word for key, value in options.items() for word in ("-o", f"cloudFiles.cleanSource{key}={value}")]
    join(at, *cleaning, right="left", status=2)
    assert join(at, *cleaning)["rows_written"] == 1
    assert sorted(path.name for path in (at.root / "done").iterdir()) == ["1.json", "1.json.1"]
    at.put("right/1.json", lines(event(1, ad=1)))
    assert join(at, *cleaning)["rows_written"] == 1
