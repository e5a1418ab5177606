"""`freshet gen` and `freshet bench` at tiny sizes. No time is asserted."""

import csv
import gzip
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import tomllib

import pytest
from landing import REPOSITORY

SCENARIOS = {path.stem: tomllib.loads(path.read_text()) for path in sorted(REPOSITORY.glob("bench/scenarios/*.toml"))}
# Tests of their own run each of these whole.
TESTED_APART = {"watch", "shapes", "kernels", "listing", "crossover", "formats", "databases", "streams"}
TESTED_APART |= {"python", "spark"}

EVERY_TYPE = """
files = 3
bytes = "60kB"
sizes = "mixed"
tree = "deep"
files_per_folder = 1
compression = "zstd"
columns = [
  { name = "huge", type = "integer", min = -1000000000000000000, max = 1000000000000000000 },
  { name = "signed", type = "number", min = -2, max = 2, scale = 6, nulls = 0.2 },
  { name = "at", type = "timestamp", scale = 0 },
  { name = "day", type = "date", min = -30000 },
  { name = "box", type = "struct", nulls = 0.3, fields = [{ name = "note", type = "text", absent = 0.3 }] },
  { name = "grid", type = "array", nulls = 0.1, element = { type = "array", element = { type = "id", nulls = 0.2 } } },
]
"""


def bench(at, *args, status=0, folder="work [it's *]"):
    work = at.root / folder
    # What the machine keeps in its cache is not under test, so a run that it spoiled is done again.
    for _ in range(3):
        (results,) = at.run(
            "bench", *args, "--runs", 1, "--dir", work, "--python", sys.executable, "--json", status=None
        )
        if not any(fault.startswith("the run was not") for fault in faults(results)):
            break
    assert at.status == status, (faults(results), at.stderr)
    assert not list(work.iterdir())
    return results


def scenario(at, text, name="mine.toml"):
    (at.root / name).write_text(text)
    return at.root / name


def by_system(case):
    return {series["system"]: series for series in case["series"]}


def figures(series):
    return {figure["name"]: figure["value"] for figure in series["samples"][0]["figures"]}


def faults(results):
    return [
        fault
        for case in results["cases"]
        for series in case["series"]
        for sample in series["samples"]
        for fault in sample["faults"]
    ]


def test_gen_lists_its_datasets(at):
    names = {dataset["name"] for dataset in at.run("gen", "--list", "--json")}
    assert {"large-json", "large-csv", "tiny-json", "tiny-csv"} <= names


def test_generated_json_is_as_its_manifest_says(at):
    (manifest,) = at.run("gen", "gzip-json", at.source, "--files", 2, "--bytes", "3MB", "--json")
    lines = [line for path in at.source.glob("*.json.gz") for line in gzip.decompress(path.read_bytes()).splitlines()]
    comments = [comment for line in lines if (comment := json.loads(line).get("comment"))]
    (column,) = (column for column in manifest["columns"] if column["name"] == "comment")
    assert len(lines) == manifest["rows"]
    assert (len(comments), len("".join(comments).encode())) == (column["count"], column["sum"])
    assert set('"\\\n\t東🚚') <= set("".join(comments))


def test_generated_csv_is_as_its_manifest_says(at):
    (manifest,) = at.run("gen", "large-csv", at.source, "--files", 1, "--bytes", "1MB", "--json")
    with open(at.source / "part-00000000.csv", newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file, strict=True))
    assert len(rows) == manifest["rows"]
    assert len(manifest["columns"]) == 13
    for column in manifest["columns"]:
        values = [row[column["name"]] for row in rows if row[column["name"]]]
        assert len(values) == column["count"]
        if column["type"] in ("STRING", "BIGINT"):
            summands = map(int, values) if column["type"] == "BIGINT" else (len(value.encode()) for value in values)
            assert sum(summands) == column["sum"]


def test_arriving_files_load(at):
    (manifest,) = at.run("gen", "tiny-csv", at.source, "--files", 20, "--rate", 2000, "--burst", 5, "--json")
    assert at.load()["rows_written"] == manifest["rows"]


def test_gen_leaves_a_foreign_folder_alone(at):
    at.put("mine.json", "{}")
    at.run("gen", "tiny-json", at.source, "--files", 1, status=1)
    assert "mine.json" in at.stderr
    assert [path.name for path in at.source.iterdir()] == ["mine.json"]


@pytest.mark.parametrize(
    ("args", "named"),
    [
        (["gen", "tiny"], "folder"),
        (["gen", "tiny", "data"], "tiny-json"),
        (["gen", "tiny-json", "data", "--rate", "fast"], "--rate"),
        (["gen", "tiny-json", "data", "--rate", "0"], "--rate"),
        (["gen", "tiny-json", "data", "--burst", "2"], "--rate"),
        (["bench", "lode"], "load"),
        (["bench", "load", "--case", "tiny"], "tiny-csv"),
        (["bench", "load", "--scale", "0"], "--scale"),
        (["bench", "load", "--runs", "0"], "--runs"),
        (["bench", "load", "--source", "absent"], "--source"),
        (["bench", "load", "--source", ".", "--scale", "2"], "--scale"),
        (["bench", "load", "--source", ".", "--dir", "work"], "--dir"),
        (["bench", "load", "--source", ".", "-o", "results.json"], "-o"),
        (["bench", "watch", "--source", "."], "rescan"),
        (["bench", "disk", "--disk", "/dev/shm"], "--disk"),
    ],
)
def test_wrong_usage(at, monkeypatch, args, named):
    monkeypatch.chdir(at.source)
    at.run(*args, status=2)
    assert named in at.stderr
    assert not list(at.source.iterdir())


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.long] if name == "crossover-full" else [])
        for name in SCENARIOS
        if "cases" in SCENARIOS[name] and name not in TESTED_APART
    ],
)
def test_every_scenario_is_right_at_a_tiny_size(at, name):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as disk:
        results = bench(at, name, "--scale", 0.0001, "--no-peers", "--disk", disk)
        assert not os.listdir(disk)
    assert results["valid"], faults(results)
    (listed,) = (one for one in at.run("bench", "--list", "--json") if one["name"] == name)
    assert sorted(case["name"] for case in results["cases"] + results["cases_not_run"]) == sorted(listed["cases"])
    assert all(re.search("cold listing needs|this machine has", case["reason"]) for case in results["cases_not_run"])


def test_converted_datasets_pass_their_check(at):
    peers = {"single-parquet": ["polars"], "single-orc": ["arrow"], "large-avro": ["polars"], "tiny-xml": []}
    chosen = [word for name in peers for word in ("--case", name)]
    results = bench(at, "formats", *chosen, "--peer", "polars", "--peer", "arrow", "--scale", 0.0005)
    assert results["valid"], faults(results)
    for case in results["cases"]:
        assert list(by_system(case)) == ["freshet", *peers[case["name"]], "bare"]
        assert case["name"].endswith(case["parameters"]["format"])


def test_the_suites_can_be_read(at):
    listed = at.run("bench", "--list").decode()
    assert all(f"{name}: {keys['description']}" in listed for name, keys in SCENARIOS.items())


def test_a_load_stands_beside_its_peers_and_its_ceiling(at):
    chosen = "--case", "large-json", "--case", "tiny-csv", "--peer", "polars", "--peer", "arrow"
    results = bench(at, "load", *chosen, "--scale", 0.0005, "-o", at.root / "results.json")
    assert json.loads((at.root / "results.json").read_text()) == results
    assert (results["version"], results["valid"]) == (1, True)
    assert results["machine"]["output_filesystem"] != "unknown"
    for case in results["cases"]:
        *systems, _ = case["series"]
        assert list(by_system(case)) == ["freshet", "polars", "arrow", "bare"]
        assert all(series["samples"][0]["rows"] == series["dataset"]["rows"] for series in systems)
        assert {"speedup", "time_to_ceiling"} <= set(case["ratios"])
        assert all(figures(systems[0])[name] > 0 for name in ("ledger bytes", "requests", "stage parse"))


def test_a_sweep_changes_the_data_and_the_run(at):
    text = """[[cases]]
        name = "w"
        dataset = "wide-csv"
        bytes = "60kB"
        threads = 1
        twin = "large-csv"
        variants = ["--io sync --threads 2"]
        sweep = { file_bytes = ["20kB", "30kB"], columns = [7] }"""
    cases = bench(at, scenario(at, text))["cases"]
    assert [case["name"] for case in cases] == ["w file_bytes=20kB columns=7", "w file_bytes=30kB columns=7"]
    wanted = {"files": "3", "file_bytes": "20000", "columns": "7", "threads": "1", "format": "csv", "cache": "warm"}
    assert wanted.items() <= cases[0]["parameters"].items()
    assert [series["role"] for series in cases[1]["series"]] == ["subject", "twin", "variant", "ceiling"]
    assert cases[1]["ratios"]["time_to_twin"] > 0


def test_peers_partition_as_freshet_does_or_say_why_they_cannot_run(at):
    text = """peers = ["arrow"]
        cases = [{ dataset = "large-csv", files = 2, partition_by = "event_type" }, { dataset = "array-json" }]"""
    partitioned, array = bench(at, scenario(at, text), "--scale", 0.0002)["cases"]
    assert all(by_system(partitioned)[name]["samples"][0]["data_files"] >= 8 for name in ("freshet", "arrow"))
    assert [(system["name"], "array" in system["not_run"]) for system in array["left_out"]] == [("arrow", True)]


def test_a_rescan_gives_its_ratios_and_leaves_kept_data_as_it_was(at):
    data = at.root / "data"
    (case,) = bench(at, "rescan", "--case", "rescan files=100", "--data", data)["cases"]
    variants = ["freshet --immutable", "freshet list", "freshet list --stat", "freshet one new file"]
    assert list(by_system(case)) == ["freshet", *variants]
    assert {"rescan_to_stat", "immutable_to_list"} <= set(case["ratios"])
    assert case["series"][-1]["samples"][0]["rows"] > case["series"][0]["dataset"]["rows"]
    assert len(list(data.rglob("*.json"))) == 100


def test_a_cold_run_reads_the_device(at):
    text = 'cases = [{ name = "c", dataset = "tiny-csv", files = 300, cache = "cold" }]'
    with tempfile.TemporaryDirectory(dir="/var/tmp") as disk:
        if os.major(os.stat(disk).st_dev) == 0:
            pytest.skip("the kernel counts reads only on a block device")
        (case,) = bench(at, scenario(at, text), "--data", disk)["cases"]
    assert all(one["samples"][0]["disk_read_bytes"] >= one["dataset"]["stored_bytes"] for one in case["series"])


def test_a_case_that_cannot_run_here_is_passed_over(at):
    text = 'cases = [{ dataset = "tiny-csv", files = 2, sweep = { threads = [1, 1024] } }]'
    results = bench(at, scenario(at, text), "-o", at.root / "results.json")
    (skipped,) = results["cases_not_run"]
    assert (len(results["cases"]), skipped["name"]) == (1, "tiny-csv threads=1024")
    said = f"threads=1024” ({skipped['reason']})"
    assert said in at.run("report", at.root / "results.json", "--format", "csv").decode()

    results = bench(at, scenario(at, text), "--case", skipped["name"], "-o", at.root / "results.json", status=1)
    assert (results["cases"], results["cases_not_run"]) == ([], [skipped])
    assert said in at.run("report", at.root / "results.json", "--format", "csv").decode()


def test_results_that_cannot_be_written_are_refused_before_any_run(at):
    at.run("bench", "load", "-o", at.source, "--python", at.root / "absent", "--dir", at.root, status=1)
    assert "Is a directory" in at.stderr


def test_dirt_needs_no_more_keys_and_leaves_peers_out(at):
    text = """peers = ["arrow"]
        cases = [{ dataset = "misfits-csv" }, { dataset = "misfits-csv", measure = "rescan", name = "again" }]"""
    load, rescan = bench(at, scenario(at, text), "--scale", 0.0002)["cases"]
    assert by_system(load)["freshet"]["schema_given"]
    assert "dirty or drifting files: exit status 1: ArrowInvalid" in load["left_out"][0]["not_run"]
    assert all(series["valid"] for series in rescan["series"])


def test_a_slower_peer_is_left_out_by_name(at):
    text = 'include = [{ scenario = "load", cases = ["tiny-csv"], peers = ["polars", "arrow"], slower = ["polars"] }]'
    (case,) = bench(at, scenario(at, text), "--scale", 0.0001)["cases"]
    assert list(by_system(case)) == ["freshet", "arrow", "bare"]
    assert case["left_out"] == [{"name": "polars", "not_run": "it is known to be slower than another peer"}]


def test_the_projects_sets_can_be_read_and_are_all_measured(at):
    sets = sorted(REPOSITORY.glob("reports/sets/*.toml"))
    usage = subprocess.run([REPOSITORY / "reports/measure", "absent"], capture_output=True, text=True)
    assert (usage.returncode, sorted(usage.stderr.split("one of:")[1].split())) == (2, sorted(one.stem for one in sets))
    for path in sets:
        at.run("bench", path, "--case", "absent", status=2)
        assert 'no case named "absent"' in at.stderr


def test_output_is_checked_in_a_folder_of_any_name(at):
    arguments = "load", "--case", "tiny-csv", "--no-peers", "--scale", 0.0001
    assert bench(at, *arguments, folder=r"東 \x41\n é")["valid"]


def test_a_stopped_suite_keeps_what_it_has(at):
    scenario(at, 'cases = [{ dataset = "tiny-csv" }, { dataset = "tiny-json" }]', "part.toml")
    text = """include = [
        { scenario = "part.toml", cases = ["tiny-csv"], scale = 0.0001, runs = 1 },
        { scenario = "part.toml", scale = 0.0002, runs = 10_000 }]"""
    results, work = at.root / "results.json", at.root / "work"
    command = at.command("bench", scenario(at, text), "-o", results, "--dir", work, "--python", sys.executable)
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as running:
        next(line for line in running.stderr if "of 10000" in line)
        running.send_signal(signal.SIGINT)
        assert "stopped" in running.stderr.read()
    assert running.returncode == 1
    (kept,) = map(json.loads, results.read_text().splitlines())
    assert (kept["scale"], [case["name"] for case in kept["cases"]]) == (0.0001, ["tiny-csv"])
    assert not os.listdir(work)


def snapshot(folder):
    def facts(path):
        status = path.stat()
        return status.st_mtime_ns, status.st_ctime_ns, status.st_ino, path.is_file() and path.read_bytes()

    return {path: facts(path) for path in [folder, *folder.rglob("*")]}


def test_the_users_own_files_are_only_read(at):
    at.put("day=1/a [1].jsonl", '{"id": 1, "the name": "x", "at": "2024-01-31T10:00:00Z"}\n{"id": 2, "tags": [1.5]}\n')
    at.put("day=2/b.JSON", '{"id": 3}\n')
    at.put("notes.docx", "held back")
    at.put(".hidden.json", '{"id": 4}\n')
    (at.root / "outside").mkdir()
    (at.source / "leaves").symlink_to(at.root / "outside")
    before = snapshot(at.source)
    (load,) = bench(at, "load", "--source", at.source, "--peer", "polars", "--peer", "arrow")["cases"]
    (rescan,) = bench(at, "rescan", "--source", at.source)["cases"]
    assert len(bench(at, "formats", "--source", at.source, "--no-peers")["cases"]) == 1
    assert snapshot(at.source) == before
    assert [by_system(load)[name]["samples"][0]["rows"] for name in ("freshet", "polars", "arrow")] == [3, 3, 3]
    assert load["parameters"]["files"] == rescan["parameters"]["files"] == "2"
    assert "no manifest" in load["notes"][0] and "2 files" in load["notes"][1]
    assert [system["name"] for system in rescan["left_out"]] == ["freshet one new file"]


def test_a_peer_that_cannot_read_the_users_files_is_not_run(at):
    at.put("a.json", '{"id": 1}\n{"id": \n{"id": 2}\n')
    (case,) = bench(at, "load", "--source", at.source, "--peer", "arrow")["cases"]
    assert "failed on these files" in case["left_out"][0]["not_run"]
    at.put("b.csv", "id\n3\n")
    (case,) = bench(at, "load", "--source", at.source, "--peer", "arrow")["cases"]
    assert "all .json or all .csv" in case["left_out"][0]["not_run"]


def test_a_source_with_no_rows_is_invalid(at):
    assert "gives no rows" in faults(bench(at, "load", "--source", at.source, "--no-peers", status=1))[0]


def test_a_users_scenario_and_spec(at):
    (at.root / "every-type.toml").write_text(EVERY_TYPE)
    mine = scenario(at, 'peers = ["polars", "arrow"]\ncases = [{ dataset = "every-type.toml" }]')
    (case,) = bench(at, mine)["cases"]
    assert [series["valid"] for series in case["series"]] == [True] * 4


def test_a_missing_peer_is_not_run(at, monkeypatch):
    (at.root / "duckdb.py").write_text("raise ImportError('not installed')")
    monkeypatch.setenv("PYTHONPATH", str(at.root))
    arguments = ["--case", "tiny-csv", "--peer", "duckdb", "--scale", 0.0001, "--runs", 2, "--dir", at.root]
    tables = at.run("bench", "load", *arguments, "--python", sys.executable).decode()
    assert "duckdb not run" in tables
    assert "Every run passed its check" in tables


def test_output_that_cannot_be_checked_is_refused(at):
    at.run("bench", "load", "--python", at.root / "absent", "--dir", at.root, status=1)
    assert "--python" in at.stderr


def test_one_wrong_value_makes_a_run_invalid(at):
    arguments = ["load", "--case", "single-csv", "--peer", "polars", "--scale", 0.0001, "--data", at.root / "data"]
    assert bench(at, *arguments)["valid"]
    (path,) = at.root.glob("data/*/*.csv")
    path.write_bytes(path.read_bytes().replace(b"\n10000007,", b"\n10000008,"))
    results = bench(at, *arguments, status=1)
    assert not results["valid"]
    assert results["cases"][0]["ratios"] == {}
    assert [fault.split(" is ")[0] for fault in faults(results)] == ["column id: sum"] * 2


def test_bench_watch_gives_figures_for_every_case_and_checks_its_rows(at):
    results = bench(at, "watch", "--scale", 0.001)
    assert results["valid"], faults(results)
    samples = {case["name"]: case["series"][0]["samples"][0] for case in results["cases"]}
    assert set(samples) == {"latency", "latency-known", "burst", "idle", "aging", "ledger"}
    assert all(sample["figures"] and sample["rows"] > 0 for sample in samples.values())
    assert samples["latency-known"]["rows"] == samples["latency"]["rows"] + samples["ledger"]["rows"]


def test_bench_watch_is_invalid_if_the_rows_are_wrong(at):
    flags = "watch", "--case", "idle", "--scale", 0.0001, "--data", at.source
    bench(at, *flags)
    next(at.source.rglob("part-*.json")).write_text("")
    assert any("rows, not" in fault for fault in faults(bench(at, *flags, status=1)))
