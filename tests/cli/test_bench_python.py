"""The benchmarks of Python and Spark at tiny sizes. No time is asserted."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from landing import REPOSITORY
from test_bench import bench, by_system, faults, figures
from test_bench_flows import report

PEERS_PYTHON = REPOSITORY / ".env/peers/bin/python"


@pytest.fixture
def shared_memory():
    with TemporaryDirectory(dir="/dev/shm") as folder:
        yield Path(folder)


def test_python_stands_beside_the_command_and_other_readers(at):
    results = bench(at, "python", "--scale", 0.0005, "--peer", "arrow", "--peer", "polars")
    assert {case["name"]: list(by_system(case))[1:] for case in results["cases"]} == {
        "load-tiny-json": ["freshet load"],
        "load-large-json": ["freshet load"],
        "read-large-json": ["arrow", "polars"],
        "read-large-csv": ["arrow", "polars"],
    }
    everything = [series for case in results["cases"] for series in case["series"]]
    assert all(series["samples"][0]["rows"] == series["dataset"]["rows"] > 0 for series in everything)
    assert "whole process" in figures(everything[0])
    text = report(at, results)
    assert all(words in text for words in ("Into Arrow", "Against the command, the time of a load is"))


def test_one_wrong_value_in_memory_is_invalid(at, shared_memory):
    arguments = "python", "--case", "read-large-csv", "--peer", "arrow", "--scale", 0.0001, "--data", shared_memory
    bench(at, *arguments)
    path = min(shared_memory.glob("*/*.csv"))
    path.write_bytes(path.read_bytes().replace(b"\n10000007,", b"\n10000008,"))
    assert [fault.split(" is ")[0] for fault in faults(bench(at, *arguments, status=1))] == ["column id: sum"] * 2


@pytest.mark.long
def test_spark_gives_the_costs_that_a_plan_needs(at):
    path = at.root / "spark.json"
    flags = "--scale", 0.002, "--runs", 1, "--dir", at.root, "--python", PEERS_PYTHON, "-o", path
    at.run("bench", "spark", "--case", "spark-large-csv", "--case", "spark-tiny-json", *flags)
    results = json.loads(path.read_text())
    for case in results["cases"]:
        assert list(by_system(case)) == ["freshet", "spark"]
        assert all(series["samples"][0]["rows"] == series["dataset"]["rows"] for series in case["series"])
        assert figures(case["series"][0])["workers that a driver feeds"] > 0
    assert "one core of a driver feeds about" in report(at, results)

    calibration = json.loads((REPOSITORY / "reports/results/calibrate.json").read_text())
    path.write_text(json.dumps(results) + "\n" + json.dumps(calibration | {"machine": results["machine"]}))
    (plan,) = at.run("plan", "--files-per-day", 1, "--file-size", "1kB", "--results", path, "--json")
    driver_us = figures(results["cases"][-1]["series"][0])["driver's CPU, a file"]
    assert plan["scale_out"]["driver_seconds_per_file"]["value"] == pytest.approx(driver_us / 1e6, rel=0.05)
