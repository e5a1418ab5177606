"""`freshet aggregate`: examples, types, bad input and refusals. test_stream_model.py has the seeded comparisons."""

import itertools
import json
import math
import random
import shutil
import subprocess
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake
from events import event, lines, moment, peak_is_within, second, summary

WINDOWS = ("--time", "ts", "--watermark", "10s", "--window", "1m")


def aggregate(at, *args, windows=WINDOWS, status=0):
    return summary(at, "aggregate", at.source, at.table, *windows, *args, status=status)


def found(at, *columns):
    """Each window's start and these columns, in order."""
    return sorted(((second(row["window_start"]), *map(row.get, columns)) for row in at.rows()), key=repr)


def only(at):
    (row,) = at.rows()
    return {name: value for name, value in row.items() if not name.startswith("window_")}


def test_a_window_is_written_once_when_the_watermark_reaches_its_end(at):
    average = ("--by", "symbol", "--agg", "avg(price) AS avg_price")
    at.put("1.json", lines(event(5, symbol="A", price=1.5), event(69, symbol="A", price=9.5)))
    assert aggregate(at, *average)["rows_written"] == 0
    assert at.types() == {
        "window_start": "timestamp",
        "window_end": "timestamp",
        "symbol": "string",
        "avg_price": "double",
    }
    at.put("2.json", lines(event(1, symbol="A", price=2.5), event(70, symbol="B", price=3.5)))
    assert aggregate(at, *average)["rows_written"] == 1
    assert at.rows() == [{"window_start": moment(0), "window_end": moment(60), "symbol": "A", "avg_price": 2.0}]
    assert aggregate(at, *average)["batches"] == 0

    assert aggregate(at, *average, "--flush")["rows_written"] == 2
    at.put("3.json", lines(event(119, symbol="A", price=1.0), event(120, symbol="A", price=4.0)))
    assert aggregate(at, *average, "--flush")["rows_late"] == 1
    assert found(at, "symbol", "avg_price") == [(0, "A", 2.0), (120, "A", 4.0), (60, "A", 9.5), (60, "B", 3.5)]


def test_a_slide_need_not_divide_the_window(at):
    at.put("a.json", lines(event(0), event(50)))
    aggregate(at, "--slide", "40s", "--agg", "count(*)", "--flush")
    assert found(at, "count") == [(-40, 1), (0, 2), (40, 1)]


def test_a_row_joins_the_sessions_on_both_sides_of_it(at):
    sessions = ("--time", "ts", "--watermark", "1h", "--session", "10s", "--agg", "count(*) AS n")
    at.put("1.json", lines(event(0), event(20), event(31)))
    aggregate(at, windows=sessions)
    at.put("2.json", lines(event(10)))
    aggregate(at, "--flush", windows=sessions)
    assert [(start, second(end), n) for start, end, n in found(at, "window_end", "n")] == [(0, 30, 3), (31, 41, 1)]


def test_functions_over_expressions_and_nested_columns(at):
    at.put(
        "a.json",
        lines(
            event(2, o={"qty": 3, "tag": "b"}, price=2.0, tags=["x"]),
            event(1, o={"qty": None, "tag": "c"}, price=None, tags=None),
            event(3, o={"qty": 1, "tag": "a"}, price=6.0, tags=["y", "z"]),
            event(4, o={"qty": 9, "tag": "drop"}, price=1.0),
        ),
    )
    aggregate(
        at,
        *("--where", "o.tag <> 'drop'", "--flush"),
        *("--agg", "count(*), count(price) AS priced, sum(o.qty), min(o.tag), max(price), last(tags)"),
        *("--agg", "first(price) AS f, first(price, true) AS g, sum(price * o.qty) / sum(o.qty) AS vwap"),
    )
    assert only(at) == {
        **{"count": 3, "priced": 2, "sum_o_qty": 4, "min_o_tag": "a", "max_price": 6.0, "last_tags": ["y", "z"]},
        **{"f": None, "g": 2.0, "vwap": 3.0},
    }


def test_types_nulls_and_nans_are_sparks(at):
    columns = {
        "ts": [moment(1)] * 3,
        "d": pa.array([Decimal("-1.01"), Decimal("-0.01"), Decimal("0.00")], pa.decimal128(5, 2)),
        "i": pa.array([127, 127, None], pa.int8()),
        "f": pa.array([1.5, math.nan, -math.inf], pa.float32()),
        "none": pa.array([None] * 3, pa.int32()),
        "zero": [0.0, -0.0, 0.0],
    }
    pq.write_table(pa.table(columns), at.source / "a.parquet")
    functions = "sum(d) sd, avg(d) ad, sum(i) si, avg(i) ai, max(i) xi, max(f) xf, min(f) nf, sum(none) sn"
    aggregate(at, "--by", "zero", "--agg", functions, "--flush")
    assert list(at.types().values())[3:] == [
        *("decimal(15,2)", "decimal(9,6)", "long", "double", "byte", "float", "float", "long")
    ]
    row = only(at)
    assert math.isnan(row.pop("xf"))
    assert row == {
        **{"zero": 0.0, "sd": Decimal("-1.02"), "ad": Decimal("-0.340000")},
        **{"si": 254, "ai": 127.0, "xi": 127, "nf": -math.inf, "sn": None},
    }


@pytest.mark.parametrize("flags", [("--threads", "1"), ("--threads", "4"), ("--max-files", "1", "--threads", "3")])
def test_sums_are_exact_and_ties_go_by_arrival(at, flags):
    dice = random.Random(1)
    values = [dice.uniform(-1, 1) * 10.0 ** dice.randint(-30, 30) for _ in range(24_000)]
    rows = [event(1, n=n, v=v) for n, v in enumerate([1e308, 1e308, *values, -1e308, -1e308])]
    # On one line, so that lines cannot tell the order.
    at.put("a.json", json.dumps(rows[:15_000]))
    at.put("b.json", lines(*rows[15_000:]))
    aggregate(at, "--agg", "sum(v) AS s, first(n) AS f, last(n) AS l", "--flush", *flags)
    assert only(at) == {"s": math.fsum(values), "f": 0, "l": len(rows) - 1}


def test_a_part_that_is_redone_counts_once(at):
    at.put("a.json", lines(*[event(1, v=1)] * 30_000, event(1, v=0.5)))
    at.put("b.json.gz", b"\x1f\x8b not gzip")
    assert aggregate(at, "--agg", "sum(v) AS s", "--flush", status=4)["rows_read"] == 30_001
    assert only(at) == {"s": 30_000.5}


@pytest.mark.parametrize(
    ("value", "flags", "kind"),
    [
        ("2024-01-01T01:00:05+01:00", ("--time", "ts"), "timestamp"),
        ("2024-01-01 00:00:05", ("--time", "ts"), "timestamp_ntz"),
        ("2024-01-01", ("--time", "ts"), "timestamp_ntz"),
        ("2024-01-01 00:00:05", ("--time", "ts", "--hints", "ts STRING"), "timestamp"),
        (1704067205000, ("--time", "timestamp_millis(ts)"), "timestamp"),
        ("2024-01-01T00:00:59.999999999Z", ("--time", "ts"), "timestamp"),
        ("01.01.2024 01:00:05.1234567 +01:00", ("--time", "ts"), "timestamp"),
        ("2024-01-01 09:00:05", ("--time", "ts", "-o", "timeZone=Asia/Tokyo"), "timestamp"),
    ],
)
def test_event_time_as_users_have_it(at, value, flags, kind):
    at.put("a.csv", f"ts,v\n{value},1\n")
    aggregate(at, *flags, "--agg", "sum(v) AS s", "--flush", windows=WINDOWS[2:])
    assert found(at, "s") == [(0, 1)]
    assert at.types()["window_start"] == kind


@pytest.mark.parametrize(
    ("first", "second", "flags", "total"),
    [
        ("2024-01-01T00:00:01Z,1", "2024-01-01T00:00:02Z,2.5", (), 3.5),
        ("2024-01-01T00:00:01Z,1", f"2024-01-01T00:00:02Z,{2**64}", (), 2**64 + 1),
        ("2024-01-01T00:00:01Z,1", "2024-01-01T00:00:59.999999999Z,2", (), 3),
        ("2024-01-01 00:00:01,1", "2024-01-01T01:00:02+01:00,2", (), 3),
        ("2024-01-01,1", "2024-01-01 00:00:02,2", (), 3),
        ("2024-01-01 09:00:01,1", "2024-01-01T00:00:02Z,2", ("-o", "timeZone=Asia/Tokyo"), 3),
    ],
)
def test_a_later_batch_may_spell_more_and_junk_costs_only_its_own_row(at, first, second, flags, total):
    at.put("1.csv", f"ts,v\n{first}\n")
    aggregate(at, "--agg", "sum(v) AS s", *flags)
    at.put("2.csv", f"ts,v\nsoon,1\n2024-01-01,N/A\n{second}\n")
    aggregate(at, "--agg", "sum(v) AS s", *flags, "--flush")
    assert found(at, "s") == [(0, total)]
    assert [record["reason"][:16] for record in at.bad()] == ["no event time: '", "the stream reads"]


def test_what_is_summed_is_a_number_to_all_functions(at):
    at.put("a.json", lines(*(event(1, v=v, w=v) for v in ("9.5", "N/A", "10.5"))))
    aggregate(at, "--agg", "max(v) AS m, avg(v) AS a, last(v) AS l, max(w) AS text", "--flush")
    assert "max(w) compares text" in at.stderr and "max(v)" not in at.stderr
    assert only(at) == {"m": 10.5, "a": 10.0, "l": 10.5, "text": "9.5"}


@pytest.mark.parametrize(
    ("value", "wrong", "right", "complaint"),
    [
        ("01/02/2024 00:00", ("ts",), ("ts", "-o", "timestampFormat=MM/dd/yyyy HH:mm"), "timestampFormat"),
        (1704153600000, ("timestamp_seconds(ts)",), ("timestamp_millis(ts)",), "from the future"),
    ],
)
def test_flags_under_which_no_first_row_is_good_use_up_no_file(at, value, wrong, right, complaint):
    at.put("a.csv", "ts\n" + f"{value}\n" * 20)
    aggregate(at, "--time", *wrong, "--agg", "count(*)", windows=WINDOWS[2:], status=1)
    assert complaint in at.stderr
    aggregate(at, "--time", *right, "--agg", "count(*)", "--flush", windows=WINDOWS[2:])
    assert found(at, "count") == [(86400, 20)]


@pytest.mark.parametrize(
    ("times", "flags", "kind", "starts"),
    [
        (("2024-01-01 00:00:01", "2024-01-01 00:01:01"), (), "timestamp_ntz", (0, 60)),
        (("2024-01-01", "2024-01-02"), ("--where", "v < 3"), "timestamp_ntz", (0, 86400)),
        (("02/01/2024 00:00", "13/01/2024 00:00"), (), "timestamp_ntz", (86400, 12 * 86400)),
        (("2024-01-01T00:00:01Z", "2024-01-01T00:01:01Z"), (), "timestamp", (0, 60)),
        (("2024-01-01T00:00:01Z", "2024-01-01T00:01:01.123456789Z"), (), "timestamp", (0, 60)),
        (("2024-01-01 00:00:01", "2024-01-01 00:01:01"), ("--where", "ts <> 'Total'"), "timestamp", (0, 60)),
        (("2024-01-01 00:00:01", "2024-01-01 00:01:01"), ("--hints", "ts STRING"), "timestamp", (0, 60)),
    ],
)
def test_a_row_of_totals_in_the_first_batch_costs_only_itself(at, times, flags, kind, starts):
    at.put("a.csv", f"ts,v\n{times[0]},1\n{times[1]},2\nTotal,3\n")
    done = aggregate(at, "--agg", "sum(v) AS s, max(ts) AS latest", *flags, "--flush")
    assert done["bad_records"] == (0 if "--where" in flags else 1)
    assert set(found(at, "s")) == set(zip(starts, (1, 2), strict=True))
    assert at.types()["window_start"] == kind


def test_units_in_every_price_are_named_and_use_up_no_file(at):
    at.put("a.json", lines(event(1, price="1.5 EUR"), event(2, price="2 EUR")))
    aggregate(at, "--agg", "sum(price) AS s", "--flush", status=1)
    assert "'1.5 EUR'" in at.stderr and "price is text" in at.stderr
    aggregate(at, "--agg", "sum(replace(price, 'EUR', '')) AS s", "--flush")
    assert only(at) == {"s": 3.5}


def test_the_backlog_of_a_table_is_its_unread_files(at):
    def add(*parts):
        rows = pa.table({"ts": [moment(1)] * len(parts), "part": parts})
        write_deltalake(at.source, rows, partition_by="part", mode="append")

    add(1, 2, 3)
    flags = ("--agg", "count(*)", "--max-files", "2")
    aggregate(at, *flags)
    add(4, 5, 6)
    add(7)
    add(8, 9)
    command = at.command("aggregate", at.source, at.table, *WINDOWS, *flags, "--follow", "--json")
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert [json.loads(process.stdout.readline())["backlog"] for _ in range(3)] == [4, 2, 0]
        finally:
            process.terminate()


@pytest.mark.parametrize("from_table", [False, True])
def test_late_timeless_and_future_rows_are_bad_records(at, from_table):
    files = at.source

    def run():
        if from_table:
            at.source = at.root / "bronze"
            at.run("load", files, at.source)
        return aggregate(at, "--agg", "sum(v) AS s")

    (files / "1.json").write_text(lines(event(100, v=1, id="first")))
    run()
    future = {"ts": datetime(2999, 1, 1, tzinfo=UTC).isoformat(), "v": 1, "id": "future"}
    rows = [event(5, v=1, id="late"), {"v": 1, "id": "none"}, future, event(61, v="many", id="misfit"), event(62, v=2)]
    (files / "2.json").write_text(lines(*rows))
    done = run()
    assert (done["bad_records"], done["rows_late"], done["rows_written"]) == (4, 1, 0)
    bad = {json.loads(record["record"])["id"]: record for record in at.bad()}
    assert [bad[name]["line"] for name in ("late", "none", "future", "misfit")] == [1, 2, 3, 4]
    assert bad["late"]["reason"].startswith("late")
    assert bad["late"]["path"].endswith(".parquet" if from_table else "2.json")
    assert '"many"' in bad["misfit"]["reason"]
    aggregate(at, "--agg", "sum(v) AS s", "--flush")
    assert found(at, "s") == [(60, 3)]


def test_a_misfit_in_a_column_that_is_not_read_is_no_matter(at):
    at.put("1.json", lines(event(1, o={"v": 1, "w": 1}, other=1)))
    aggregate(at, "--agg", "sum(o.v) AS s")
    at.put("2.json", lines(event(2, o={"v": 2, "w": "x"}, other="x", fresh=[1]), event(3, o={"v": "x"})))
    assert aggregate(at, "--agg", "sum(o.v) AS s", "--flush")["bad_records"] == 1
    assert only(at) == {"s": 3}


def test_state_and_table_follow_a_column_that_widens_or_gets_its_type(at):
    functions = ("--by", "k", "--agg", "sum(v) AS s, max(v) AS m, last(w, true) AS w")
    at.put("1.json", lines(event(1, k=7, v=1, w=None), event(100, k=7, v=2, w=None)))
    aggregate(at, *functions)
    assert at.types()["s"] == "long"
    at.put("2.json", lines(event(101, k=7, v=0.5, w=3)))
    assert aggregate(at, *functions)["bad_records"] == 0
    at.put("3.json", lines(event(102, k="7", v=1), event(102, k="x", v=1)))
    aggregate(at, *functions, "--hints", "k STRING", "--flush")
    assert found(at, "k", "s", "m", "w") == [
        (0, "7", 1.0, 1.0, None),
        (60, "7", 3.5, 2.0, 3),
        (60, "x", 1.0, 1.0, None),
    ]


@pytest.mark.parametrize(("value", "hint"), [(2**63 - 1, "v BIGINT"), (10**38 - 1, "v DECIMAL(38,0)")])
def test_overflow_names_the_group_and_stores_nothing(at, value, hint):
    flags = ("--by", "k", "--agg", "sum(v) AS s", "--hints", hint)
    at.put("1.json", lines(*(event(1, k="big", v=v) for v in (value, value, -value))))
    aggregate(at, *flags)
    wrong = at.put("2.json", lines(event(2, k="big", v=1)))
    aggregate(at, *flags, status=1)
    assert "sum(v) overflows" in at.stderr and '{"k":"big"}' in at.stderr
    wrong.unlink()
    aggregate(at, *flags, "--flush")
    assert only(at)["s"] == value


def test_a_result_that_cannot_be_computed_is_a_bad_record(at):
    at.put("a.json", lines(event(1, a=1, b=0), event(61, a=1, b=2)))
    aggregate(at, "--agg", "sum(a) / sum(b) AS ratio", "--flush")
    assert only(at) == {"ratio": 0.5}
    assert "2024-01-01T00:00:00" in at.bad()[0]["record"]


def test_duplicates_go_before_they_count_and_a_lookup_comes_first(at):
    write_deltalake(at.root / "names", pa.table({"symbol": ["A", "B"], "sector": ["tech", "tech"], "v": [100, 100]}))
    flags = ("--lookup", at.root / "names", "--lookup-on", "symbol", "--dedupe", "id", "--by", "sector")
    flags += ("--agg", "sum(v) AS own, max(lookup_v) AS theirs")
    at.put("1.json", lines(event(1, id=1, symbol="A", v=1), event(2, id=1, symbol="A", v=5)))
    assert aggregate(at, *flags)["rows_duplicate"] == 1
    at.put("2.json", lines(*(event(3, id=id, symbol=symbol, v=2) for id, symbol in enumerate("ABZ", 1))))
    aggregate(at, *flags, "--flush")
    assert found(at, "sector", "own", "theirs") == [(0, "tech", 3, 100), (0, None, 2, None)]


def test_only_another_spelling_of_the_definition_goes_on(at):
    at.put("a.json", lines(event(1, v=1)))
    aggregate(at, "--agg", "sum(v) AS s")
    same = ("--time", "TS", "--watermark", "10 seconds", "--window", "60s", "--slide", "1m")
    aggregate(at, "--agg", "SUM( v ) s", windows=same)
    aggregate(at, "--agg", "max(v) AS s", status=2)
    assert "sum(v) AS s" in at.stderr and "To start again" in at.stderr
    for command in (("load", at.source, at.table), ("reload", at.table)):
        at.run(*command, status=2)
        assert "To start again" in at.stderr
    (at.root / "more").mkdir()
    at.run("aggregate", at.root / "more", at.table, *WINDOWS, "--agg", "sum(v) AS s", status=2)
    assert "a table to itself" in at.stderr


@pytest.mark.parametrize("from_table", [False, True])
def test_a_restore_stops_the_stream_until_its_loss_is_accepted(at, from_table):
    at.put("a.json", lines(event(1)))
    if from_table:
        at.run("load", at.source, at.root / "bronze")
        at.source = at.root / "bronze"
    aggregate(at, "--agg", "count(*)")
    aggregate(at, "--agg", "count(*)", "--flush")
    at.delta().restore(0)
    aggregate(at, "--agg", "count(*)", status=1)
    assert "RESTORE" in at.stderr
    at.run("skip", at.table)
    assert aggregate(at, "--agg", "count(*)", "--flush")["rows_written"] == 0


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (("--agg", "sum(prise)"), "no column prise"),
        (("--agg", "sum(ts)"), "needs a number"),
        (("--agg", "v"), "calls none of"),
        (("--agg", "sum(v) + v"), "no column v"),
        (("--agg", "sum(v) AS window_end"), "two columns"),
        (("--agg", "count(*)", "--slide", "2m"), "longer than --window"),
        (("--agg", "count(*)", "--slide", "0.1ms"), "100,000 windows"),
        (("--agg", "count(*)", "--session", "1m"), "either --window"),
        (("--agg", "count(*)", "--flush", "--follow"), "cannot go with --follow"),
        (("--agg", "count(*)", "--on-change", "replace"), "back out of a stream"),
        (("--agg", "count(*)", "--hints", "ts BIGINT"), "timestamp_millis"),
        ((), "--agg"),
    ],
)
def test_refusals_store_nothing(at, flags, complaint):
    at.put("a.json", lines(event(1, v=1)))
    aggregate(at, *flags, status=2)
    assert complaint in at.stderr
    assert not (at.table / "_delta_log").exists()


def test_following_a_folder(at):
    command = at.command("aggregate", at.source, at.table, *WINDOWS, "--agg", "count(*)", "--follow")
    with subprocess.Popen([*command, "--partition-by", "count"]) as process:
        try:
            for minute in range(3):
                at.put(f"{minute}.json", lines(event(minute * 60 + 30)))
                at.wait_for(minute)
        finally:
            process.terminate()
    assert process.returncode == 0
    assert found(at, "count") == [(0, 1), (60, 1)]


@pytest.mark.long
@pytest.mark.parametrize("windows", [("--window", "3s", "--slide", "1s"), ("--session", "1ms")])
def test_one_group_with_more_windows_than_fit_the_memory(at, windows):
    count = 400_000
    at.put("a.csv", "t\n" + "".join(f"{1704067200 + n}\n" for n in range(count)))
    flags = ("--time", "timestamp_seconds(t)", "--watermark", "0", *windows, "--agg", "count(*) AS n", "--flush")
    assert peak_is_within(at, 200, "aggregate", at.source, at.table, *flags)
    rows = at.scan().collect()
    assert rows["window_start"].n_unique() == len(rows)
    assert (len(rows), rows["n"].sum()) == ((count + 2, 3 * count) if "--slide" in windows else (count, count))


def test_state_in_a_bucket_outlives_lost_replies_and_the_state_folder(cloud):
    flags = ("--by", "k", "--agg", "count(*) AS n", "--settle", "0", "--max-files", "1")
    for number in range(12):
        cloud.put(f"{number:02}.json", lines(*(event(number, k=f"{key}".ljust(3000)) for key in range(500))))
        if number == 9:
            aggregate(cloud, *flags)
    assert any((cloud.root / "cache").rglob("*.sst"))
    assert 0 < sum(key.endswith(".changes") for key in cloud.bucket.keys("table/")) < 10
    shutil.rmtree(cloud.root / "cache")
    writes = itertools.count()

    def lose_every_other(request):
        is_state = request.method == "PUT" and request.names(r"\.changes|/lock")
        return "lost" if (is_state or request.writes_commit) and next(writes) % 2 == 0 else None

    cloud.proxy.fault = lose_every_other
    aggregate(cloud, *flags, "--flush")
    assert "lost" in cloud.proxy.injected
    assert [row["n"] for row in cloud.rows()] == [12] * 500
    assert not any(key.endswith(".changes") for key in cloud.bucket.keys("table/"))
