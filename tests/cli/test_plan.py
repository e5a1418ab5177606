"""`freshet plan`, by the built-in results and by those of a tiny calibration. No time is asserted."""

import json
import sys

import pytest
from landing import REPOSITORY

BILLION = ("--files-per-day", 1_000_000, "--file-size", "4kB", "--days", 1000, "--latency", "5s")


def plan(at, *args):
    (answer,) = at.run("plan", *args, "--json")
    return answer


def test_a_small_feed_is_listed_and_a_large_one_is_not(at):
    small = plan(at, "--files-per-day", 100, "--file-size", "4kB", "--days", 730, "--latency", "1m")
    assert (small["discovery"], small["workload"]["storage"]) == ("listing", "local")
    assert small["request_cost_per_month"]["value"] == 0
    large = plan(at, *BILLION)
    assert (large["discovery"], large["files"], large["scan_cache"]) == ("notification", 10**9, "cold")
    assert large["listing_stops_on_day"]["value"] < 1000
    for key in ("cores", "memory_bytes", "ledger_bytes", "table_bytes", "catch_up_seconds", "scan_seconds"):
        assert large[key]["value"] > 0
        assert large[key]["basis"] in ("extrapolated", "assumed")
    assert large["growth"][0]["scan_seconds"]["basis"] == "measured"


def test_the_text_gives_the_advice_and_the_machine(at):
    text = at.run("plan", *BILLION, "--format", "csv").decode()
    assert "Find files by notification: listing stops meeting 5 s on day" in text
    assert "after an outage of 1 h " in text
    assert plan(at, *BILLION)["calibration"]["cpu"] in text


def test_a_backfill_that_is_too_large_goes_to_spark(at):
    flags = "--files-per-day", 1000, "--existing-files", "10B", "--within", "1h"
    scale = plan(at, *flags)["scale_out"]
    assert [scale[work]["use"] for work in ("feed", "backfill")] == ["one machine", "spark"]
    assert not scale["one_machine_is_enough"]
    assert scale["backfill"]["one_machine_seconds"]["value"] > 3600
    workers = scale["backfill"]["spark_workers"]["value"]
    assert workers == pytest.approx(1e10 / 3600 * scale["worker_seconds_per_file"]["value"] / 0.7, abs=1.01)
    assert (
        f"within 1 h, use `freshet.spark.load` with about {workers:,} worker cores" in at.run("plan", *flags).decode()
    )
    assert "One machine is enough." in at.run("plan", "--files-per-day", 1000).decode()


def test_counts_take_a_suffix(at):
    work = plan(at, "--files-per-day", "1.5M", "--peak-rate", "2k", "--existing-files", "1B")["workload"]
    assert (work["files_per_day"], work["peak_rate"], work["existing_files"]) == (1.5e6, 2e3, 1e9)


def test_the_built_in_results_are_the_published_ones(at):
    assert plan(at, *BILLION, "--results", REPOSITORY / "reports/results") == plan(at, *BILLION)


@pytest.mark.parametrize("storage", ["s3", "adls", "gcs"])
def test_a_store_costs_money_and_is_only_assumed(at, storage):
    answer = plan(at, *BILLION, "--storage", storage)
    assert answer["listing"]["request_cost_per_month"]["value"] > answer["request_cost_per_month"]["value"] > 0
    assert answer["scan_seconds"]["basis"] == "assumed"


def test_prices_can_be_edited(at):
    prices = at.root / "prices.toml"
    built_in = at.run("plan", "--print-prices").decode()
    flags = (*BILLION, "--storage", "s3")
    prices.write_text(built_in.replace("event = 0.48", "event = 1.48"))
    costs = [plan(at, *flags, *more)["request_cost_per_month"]["value"] for more in ((), ("--prices", prices))]
    assert costs[1] - costs[0] == pytest.approx(30, abs=0.01)

    line = built_in.splitlines().index("read = 0.40") + 1
    for old, new, message in [
        ("read = 0.40", "read = -1", f"line {line}: `read`"),
        ("read = 0.40", "reed = 1", f"line {line}: `reed`"),
        ("version = 1", "version = 2", "newer"),
        ('date = "', 'date = "x', "`date`"),
    ]:
        prices.write_text(built_in.replace(old, new))
        at.run("plan", *flags, "--prices", prices, status=2)
        assert message in at.stderr


@pytest.mark.parametrize(
    ("flag", "value"),
    [
        ("--files-per-day", "nan"),
        ("--files-per-day", "1e30"),
        ("--files-per-day", "k"),
        ("--existing-files", "1,5"),
        ("--file-size", "0"),
        ("--days", "0"),
        ("--latency", "soon"),
        ("--peak-rate", "0.001"),
        ("--storage", "tape"),
        ("--cores", "0"),
        ("--within", "0"),
    ],
)
def test_nonsense_is_refused_by_name(at, flag, value):
    flags = {"--files-per-day": 1000, flag: value}
    at.run("plan", *(word for pair in flags.items() for word in pair), status=2)
    assert flag in at.stderr


def test_a_calibration_of_ones_own(at):
    path = at.root / "mine.json"
    folders = ("--dir", at.root, "--disk", at.root, "--python", sys.executable)
    cases = ("--case", "tiny-json", "--case", "scan")
    at.run("bench", "calibrate", *cases, "--scale", 0.005, "--runs", 1, *folders, "-o", path)
    results = json.loads(path.read_text())
    results["machine"]["cpu"] = "Our own"
    path.write_text(json.dumps(results))
    answer = plan(at, *BILLION, "--results", path)
    assert answer["calibration"]["cpu"] == "Our own"
    assert any("rough" in note for note in answer["notes"])

    at.run("plan", "--check", path, status=2)
    assert "another machine" in at.stderr
    results["cases"] = [case for case in results["cases"] if case["measure"] == "load"]
    path.write_text(json.dumps(results))
    at.run("plan", *BILLION, "--results", path, status=2)
    assert "`rescan`" in at.stderr
