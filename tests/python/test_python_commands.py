"""The commands as Python's functions: their options, results and errors."""

import json
import logging
import os
import pickle
import subprocess
import sys
from datetime import timedelta
from decimal import Decimal

import freshet
import pytest
from landing import REPOSITORY
from readers import lines


def test_a_load_returns_the_summary_that_the_command_prints(at):
    at.put("a.json", lines({"id": 1}, {"id": 2}) + "{broken\n")
    summary = freshet.load(at.source, at.table)
    assert (summary.files_loaded, summary.rows_written, summary.bad_records, summary.table_version) == (1, 2, 1, 0)
    assert at.column("id") == [1, 2]
    assert list(summary) == list(at.load())
    assert freshet.load(str(at.source), bytes(at.table)).rows_written == 0
    assert pickle.loads(pickle.dumps(summary)) == summary
    assert [(record.path, record.line) for record in freshet.bad(at.table)] == [("a.json", 3)]
    assert f"freshet {freshet.__version__}\n" == at.run("--version").decode()


def test_options_take_python_values_under_any_of_their_names(at):
    at.put("a.txt", "1;x;007;2\n")
    at.put("b.dat", "2;y;008;3\n")
    at.put("c.log", "3;z;009;4\n")
    summary = freshet.load(
        at.source,
        at.table,
        glob=["*.txt", "*.dat"],
        schema={"id": "INT", "kind": "STRING", "zip": "STRING", "n": "INT"},
        partition_by=("kind", "n"),
        header=False,
        sep=";",
        immutable=True,
        follow_links=False,
        dry_run=False,
        settle=timedelta(milliseconds=1),
        memory=300e6,
        state=at.root / "state",
        source_id=None,
        **{"cloudFiles.format": "csv", "cloudFiles.maxFilesPerTrigger": 1},
    )
    assert summary.batches == 2
    assert at.column("zip") == ["007", "008"]
    assert at.delta().metadata().partition_columns == ["kind", "n"]
    assert (at.root / "state").is_dir()


def test_a_set_is_taken_in_sorted_order(at):
    at.put("a.json", lines(dict.fromkeys("abcdefg", 1)))
    freshet.load(at.source, at.table, partition_by=set("abcdef"))
    assert at.delta().metadata().partition_columns == list("abcdef")


def test_an_empty_list_of_globs_does_not_stand_for_every_file(at):
    at.put("a.png", "?")
    at.put("b.json", lines({"id": 1}))
    with pytest.warns(freshet.FilesHeldWarning):
        freshet.load(at.source, at.table, glob=None)
    with pytest.raises(freshet.UsageError, match="empty list"):
        freshet.skip(at.table, glob=[])
    assert [file.path for file in freshet.files(at.table, only="held")] == ["a.png"]


def test_mypy_knows_the_packages_names(tmp_path):
    script = "import freshet\nreveal_type(freshet.load('a', 'b').rows_written)\nfreshet.spark.load\nfreshet.laod"
    command = [sys.executable, "-m", "mypy", "--cache-dir", os.devnull, "-c", script]
    where = os.environ | {"MYPYPATH": str(REPOSITORY / "python")}
    said = subprocess.run(command, cwd=tmp_path, env=where, capture_output=True, text=True, check=False).stdout
    assert [line.split(":")[1] for line in said.splitlines() if line.startswith("<string>")] == ["2", "4"]
    assert 'int"' in said
    assert 'no attribute "laod"' in said


def test_a_dry_run_gives_rows_and_writes_nothing(at):
    at.put("a.json", lines({"id": 1}))
    assert freshet.load(at.source, at.table, dry_run=True).rows[0].id == 1
    assert not at.table.exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"partiton_by": "a"}, "did you mean partition_by"),
        ({"dryrun": True}, "did you mean dry_run"),
        ({"inferColumnType": True}, "did you mean inferColumnTypes"),
        ({"threads": "many"}, "threads"),
        ({"dry_run": "perhaps"}, "dry_run"),
        ({"glob": "a\0b"}, "NUL"),
        ({"format": "json", "cloudFiles.format": "csv"}, "disagree"),
    ],
)
def test_a_wrong_option_is_a_usage_error(at, options, message):
    with pytest.raises(freshet.UsageError, match=message):
        freshet.load(at.source, at.table, **options)
    assert not at.table.exists()


def test_each_exit_status_has_its_exception(at):
    with pytest.raises(freshet.Error, match="absent") as raised:
        freshet.load(at.root / "absent", at.table)
    assert type(raised.value) is freshet.Error
    with pytest.raises(TypeError, match="threads"):
        freshet.load(at.source, at.table, threads=object())
    at.put("a.json", lines({"id": 1}))
    freshet.load(at.source, at.table)
    at.put("b.json", lines({"id": 2, "new": 1}) + "{broken\n")
    with pytest.raises(freshet.SchemaChangeError, match="new"):
        freshet.load(at.source, at.table, evolution="failOnNewColumns")
    with pytest.raises(freshet.LimitError, match="b.json line 2"):
        freshet.load(at.source, at.table, max_bad=0)
    assert at.column("id") == [1]


def test_held_files_warn_at_the_callers_line_and_the_rest_load(at, caplog):
    at.put("a.json", lines({"id": 1}))
    at.put(b"b\xff%s.json.gz", b"\x1f\x8b\x08 cut short")
    with caplog.at_level(logging.INFO, "freshet"), pytest.warns(freshet.FilesHeldWarning) as warned:
        summary = freshet.load(at.source, at.table)
    assert (summary.files_held, summary.rows_written, warned[0].filename) == (1, 1, __file__)
    assert r"held back b\xFF%s.json.gz".lower() in caplog.text.lower()
    assert len(freshet.files(at.table, only="held")) == 1
    with pytest.raises(freshet.Error, match="unhealthy"):
        freshet.status(at.table, check=True)
    assert freshet.skip(at.table).files_skipped == 1
    assert len(freshet.status(at.table, check=True)) == 1


def test_sql_gives_summaries_and_rows_and_points_at_a_mistake(at):
    at.put("a.json", lines({"id": 1}, {"id": 2}))
    copy, *rows = freshet.sql(
        f"COPY INTO '{at.table}' FROM '{at.source}' FILEFORMAT = JSON; SELECT id FROM '{at.table}'", threads=1
    )
    assert (copy.num_affected_rows, rows) == (2, [{"id": 1}, {"id": 2}])
    with pytest.raises(freshet.UsageError, match=r"line 1, column \d+: .*\n.*FILEFORMAT CSV\n +\^"):
        freshet.sql("COPY INTO 't' FROM 'landing/' FILEFORMAT CSV")


def test_decimals_come_exact_and_doubles_as_floats(at):
    digits = "12345678901234567890.123456789012345678"
    at.put("a.json", f'{{"m": {digits}, "parts": [1.5], "whole": 7, "d": 1e30, "text": "1.5E0"}}\n')
    schema = "m DECIMAL(38,18), parts ARRAY<DECIMAL(5,2)>, whole DECIMAL(20,0), d DOUBLE, text STRING"
    wanted = {"m": Decimal(digits), "parts": [Decimal("1.50")], "whole": 7, "d": 1e30, "text": "1.5E0"}
    rows = freshet.load(at.source, at.table, schema=schema, dry_run=True).rows
    freshet.load(at.source, at.table, schema=schema)
    rows += freshet.show(at.table) + freshet.sql(f"SELECT * FROM '{at.table}'")
    assert [repr({name: row[name] for name in wanted}) for row in rows] == [repr(wanted)] * 3


def test_a_result_larger_than_its_buffer_comes_whole(at):
    at.put("a.json", lines(*({"id": n, "text": "x" * 1000} for n in range(10_000))))
    freshet.load(at.source, at.table)
    assert sorted(row.id for row in freshet.show(at.table, limit=0)) == list(range(10_000))


def test_a_table_is_repaired_and_kept_up(at):
    for number, price in enumerate([1, 2.5]):
        at.put(f"{number}.json", lines({"price": price}))
        freshet.load(at.source, at.table)
    assert len(freshet.history(at.table)) == 2
    freshet.reload(at.table, hints={"price": "DOUBLE"})
    assert freshet.optimize(at.table).files_added <= 1
    assert freshet.vacuum(at.table, retain=timedelta(0)).files_removed > 0
    assert at.column("price") == [1.0, 2.5]


def test_aggregate_and_join(at):
    times = ["2024-01-01T00:00:10Z", "2024-01-01T00:00:20Z", "2024-01-01T01:00:00Z"]
    at.put("a.json", lines(*({"ts": ts, "key": "k", "n": n} for n, ts in enumerate(times, 1))))
    stream = {"time": "ts", "watermark": timedelta(minutes=1)}
    freshet.aggregate(at.source, at.table, window="5m", by=["key"], agg=["sum(n) AS total", "count(*) AS c"], **stream)
    assert [(row["total"], row["c"]) for row in at.rows()] == [(3, 2)]
    right = at.root / "right"
    right.mkdir()
    (right / "b.json").write_text(lines({"ts": times[0], "key": "k", "m": 7}))
    assert freshet.join(at.source, right, at.root / "joined", on="key", within="1m", **stream).rows_written == 2


def test_sync_catches_up_and_follows(at, db):
    db.execute("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1), (2)")
    assert freshet.sync(db.url, at.table, from_="t", check=True) == {}
    assert freshet.sync(db.url, at.table, from_="t", cursor="id").rows_read == 2
    db.execute("INSERT INTO t VALUES (3)")
    with freshet.sync(db.url, at.table, from_="t", cursor="id", follow=True) as flow:
        assert flow.next_batch(60).rows_inserted == 1
    assert at.column("id") == [1, 2, 3]


def test_a_call_has_its_own_endpoint_and_credentials(cloud, monkeypatch):
    cloud.put("a.json", lines({"id": 1}))
    given = cloud.bucket.environment(cloud.bucket.upstream)
    endpoint = given.pop("AWS_ENDPOINT_URL")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")
    with pytest.raises(freshet.Error, match="credentials") as raised:
        freshet.load(cloud.source, cloud.table, settle=0)
    assert "wrong-secret" not in str(raised.value)
    reach = {"settle": 0, "endpoint": endpoint, "storage_options": {key.lower(): given[key] for key in given}}
    assert freshet.load(cloud.source, cloud.table, **reach).rows_written == 1
    import pyarrow

    assert pyarrow.table(freshet.read(cloud.source, **reach))["id"].to_pylist() == [1]


def test_plan_is_the_commands(at):
    made = freshet.plan(files_per_day=100_000, file_size="4kB", latency=timedelta(seconds=5))
    assert [made] == at.run("plan", "--files-per-day", "100k", "--file-size", "4kB", "--latency", "5s", "--json")


def test_bench_measures_the_program_and_report_shows_it(at):
    assert "load" in [suite.name for suite in freshet.bench()]
    results = at.root / "results.json"
    places = {"dir": at.root, "output": results}
    measured = freshet.bench("load", case="large-csv", scale=0.0005, runs=1, alone=True, **places)
    assert measured == [json.loads(line) for line in results.read_text().splitlines()]
    freshet.report(results, output=at.root / "report.md")
    assert "large-csv" in (at.root / "report.md").read_text()
    with pytest.raises(freshet.UsageError, match="absent"):
        freshet.bench("load", case="absent")


def test_the_status_of_a_pipeline_leaves_the_working_folder_alone(at, monkeypatch):
    monkeypatch.chdir(at.source)
    rows = freshet.gen("tiny-json", at.source, files=3).rows
    assert freshet.load(".", at.table).rows_written == rows
    (at.root / "p.toml").write_text('[[flow]]\nname = "f"\nkind = "load"\nsource = "in"\ntable = "table"\n')
    assert freshet.status(at.root / "p.toml")
    assert at.source.cwd() == at.source
