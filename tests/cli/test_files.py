"""Each file loads once, whatever happens to it, to its source or to the table."""

import gzip
import os
import shutil
import subprocess

import pytest


def lines(*ids):
    return "".join(f'{{"id":{i}}}\n' for i in ids)


def append(path, text):
    with open(path, "a") as file:
        file.write(text)


def known_id(at):
    """The first id in a refusal's list of known sources."""
    return at.stderr.split("Known sources:")[1].split()[0]


def foreign_table(at, *ids):
    import deltalake
    import pyarrow

    deltalake.write_deltalake(at.table, pyarrow.table({"id": list(ids)}))


def test_copied_table_goes_its_own_way(at):
    at.put("a.json", lines(1))
    at.load()
    copy = shutil.copytree(at.table, at.root / "copy")
    at.put("b.json", lines(2))
    at.load()
    at.table = copy
    assert at.load()["files_loaded"] == 1
    assert at.column("id") == [1, 2]


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_moved_or_copied_source_needs_its_id(at, carry):
    at.put("a.json", lines(1))
    at.load()
    carry(at.source, at.root / "elsewhere")
    at.source = at.root / "elsewhere"
    at.put("b.json", lines(2))
    at.load("--source-id", "mistyped", status=1)
    at.load(status=1)
    assert at.load("--source-id", known_id(at))["files_loaded"] == 1
    assert at.load()["files_loaded"] == 0
    assert at.column("_source_file") == ["a.json", "b.json"]


def test_nested_source_is_refused_and_can_be_taken_over(at):
    at.put("day/a.json", lines(1))
    at.put("b.json", lines(2))
    at.run("load", at.source / "day", at.table)
    at.load(status=1)
    assert "around" in at.stderr
    at.load("--source-id", known_id(at))
    assert at.column("id") == [1, 2]


def test_another_spelling_is_the_same_source(at):
    at.put("a.json", lines(1))
    at.load()
    (at.root / "link").symlink_to(at.source)
    at.run("load", f"{at.root}/link/../link/", at.table)
    assert at.column("id") == [1]


def test_two_sources_share_a_table_and_a_name(at):
    at.put("a.json", lines(1))
    at.load()
    at.source = at.root / "other"
    at.put("a.json", lines(2))
    at.load("--source-id", "second")
    assert at.column("_source_file", "id") == ["a.json", "a.json//second"]


def test_table_inside_its_source_is_not_loaded(at):
    at.table = at.source / "table"
    at.put("a.json", lines(1))
    at.load()
    assert at.load("--format", "json")["files_loaded"] == 0
    at.run("load", at.source, at.source, status=2)


def test_runs_at_once_never_double(at):
    for i in range(200):
        at.put(f"{i}.json", lines(i))
    command = at.command("load", at.source, at.table, "--max-files", "20")
    runs = [subprocess.Popen(command, stderr=subprocess.PIPE, text=True) for _ in range(3)]
    for run in runs:
        said = run.communicate()[1]
        assert run.returncode == 0 or "another Freshet run" in said, said
    assert at.column("id") == list(range(200))


def test_sources_race_to_create_the_table(at):
    sources = [at.put(f"{i}/a.json", lines(i)).parent for i in range(4)]
    runs = [subprocess.Popen(at.command("load", source, at.table)) for source in sources]
    assert [run.wait() for run in runs] == [0] * 4
    assert at.column("id") == [0, 1, 2, 3]
    assert len(set(at.column("_source_file"))) == 4


def test_damaged_manifest_stops_the_load(at):
    at.put("a.json", lines(1))
    at.load()
    (manifest,) = at.table.glob("_freshet/*/*.manifest")
    manifest.write_bytes(manifest.read_bytes()[:-1])
    at.load(status=1)
    assert manifest.name in at.stderr
    assert at.column("id") == [1]


def test_adopted_files_are_known_when_touched_or_renamed(at):
    foreign_table(at, 1, 2)
    first, second = at.put("a.json", lines(1)), at.put("b c.json", lines(2))
    at.put("new.json", lines(3))
    at.load(status=1)
    assert f"freshet adopt {at.table} {at.source} --none" in at.stderr
    assert not (at.table / "_freshet").exists()
    (at.root / "list").write_text(f"a.json\n{second.as_uri()}\n")
    at.run("adopt", at.table, at.source, "--from-list", at.root / "list")
    os.utime(first, (2e9, 2e9))
    second.rename(at.source / "renamed.json")
    at.load()
    assert at.column("id") == [1, 2, 3]
    append(first, lines(4))
    at.load(status=4)


def test_a_list_to_adopt_may_be_exported_and_escaped(at):
    foreign_table(at, 1, 2, 3)
    for number, name in enumerate(["a.json", "b c.json", "d%20e.json", "d e.json"], 1):
        at.put(name, lines(number))
    (at.root / "list").write_text(f'\ufeffa.json\r\n"{at.source}/b%20c.json"\r\nd%20e.json\r\ngone.json\r\n')
    at.run("adopt", at.table, at.source, "--from-list", at.root / "list")
    assert "1 line of the list named no file" in at.stderr
    at.load()
    assert at.column("id") == [1, 2, 3, 4]


def test_adopting_nothing(at):
    foreign_table(at, 1)
    at.put("a.json", lines(2))
    (at.root / "list").write_text("/somewhere/else.json\n")
    at.run("adopt", at.table, at.source, "--from-list", at.root / "list", status=1)
    at.run("adopt", at.table, at.source, "--none")
    at.load()
    assert at.column("id") == [1, 2]


@pytest.mark.parametrize(("settle", "ids"), [("skip", [1, 3]), ("reload", [1, 2, 3])])
def test_restore_stops_loads_until_settled(at, settle, ids):
    for i in (1, 2):
        at.put(f"{i}.json", lines(i))
        at.load()
    at.delta().restore(0)
    at.put("3.json", lines(3))
    at.load(status=1)
    assert "RESTORE" in at.stderr

    at.delta().create_checkpoint()
    for commit in at.table.glob("_delta_log/*.json"):
        commit.unlink()
    at.load(status=1)
    at.run(settle, at.table)
    at.load()
    assert at.column("id") == ids


def test_a_delete_by_another_engine_stops_nothing(at):
    at.put("a.json", lines(1, 2))
    at.load()
    at.delta().delete("id = 1")
    at.put("b.json", lines(3))
    at.load()
    assert at.column("id") == [2, 3]


def test_skip_dismisses_one_version_and_keeps_its_rows(at):
    at.put("a.json", lines(1))
    at.load()
    at.put("a.json", lines(22))
    at.load(status=4)
    at.run("skip", at.table)
    at.load()
    assert at.column("id") == [1]
    at.put("a.json", lines(333))
    at.load(status=4)


def test_rotation_with_compression_gives_only_new_lines(at):
    log = at.put("a.json", lines(1))
    at.load()
    for i in (2, 4):
        append(log, lines(i))
        if i == 4:
            (at.source / "a.json.1.gz").rename(at.source / "a.json.2.gz")
        at.put("a.json.1.gz", gzip.compress(log.read_bytes()))
        log.unlink()
        at.put("a.json", lines(i + 1))
        at.load()
    assert at.column("id") == [1, 2, 3, 4, 5]
    assert at.column("_source_file", "id") == ["a.json", "a.json", "a.json//2", "a.json//2", "a.json//3"]


def test_decompressed_file_is_not_new_but_a_kept_copy_is(at):
    packed = at.put("a.csv.gz", gzip.compress(b"id\n1\n"))
    at.load()
    at.put("a.csv", "id\n1\n")
    packed.unlink()
    assert at.load()["rows_written"] == 0
    at.put("a.csv.gz", gzip.compress(b"id\n1\n"))
    assert at.load("--settle", "100ms")["files_repeated"] == 1


def test_a_last_record_that_went_on_is_held(at):
    path = at.put("a.csv", "id\n12")
    at.load()
    append(path, "34\n")
    at.load(status=4)
    at.load("--on-change", "replace")
    assert at.column("id") == [1234]


def test_existing_files_can_be_left_out_of_an_empty_source(at):
    at.load("-o", "includeExistingFiles=false")
    at.put("a.json", lines(1))
    at.load("-o", "includeExistingFiles=false")
    assert at.column("id") == [1]


def test_immutable_finds_new_files_below_folders_that_it_skips(at):
    at.put("x/y/a.json", lines(1))
    for _ in range(2):
        at.load("--immutable")
    at.put("x/y/b.json", lines(2))
    at.load("--immutable")
    assert at.column("id") == [1, 2]


def test_clean_source_moves_only_what_was_loaded(at):
    done = at.root / "done"
    clean = ["cleanSource=MOVE", f"cleanSource.moveDestination={done}", "cleanSource.retentionDuration=0"]
    options = [word for option in clean for word in ("-o", option)]
    at.put("x/a.json", lines(1))
    at.put("held.bin", "?")
    at.load(*options, status=4)
    assert [path.name for path in at.source.rglob("*.*")] == ["held.bin"]
    assert (done / "x/a.json").read_text() == lines(1)
    at.put("x/a.json", lines(1))
    at.load(*options, status=4)
    assert at.column("_source_file") == ["x/a.json", "x/a.json//2"]


@pytest.mark.parametrize(
    ("name", "writes"),
    [("a.json", ['{"id":1}\n{"i', 'd":2}\n{"id"', ":3}\n"]), ("a.csv", ["id;x\n1;a\n2", ";b\n3;", "c\n"])],
)
def test_short_log_that_stays_open_gives_its_finished_lines(at, name, writes):
    with open(at.source / name, "wb", buffering=0) as log:
        for text in writes:
            log.write(text.encode())
            assert at.load("-o", "openFileWait=0")["rows_written"] == 1
    assert at.load()["rows_written"] == 0
    assert at.column("id") == [1, 2, 3]
