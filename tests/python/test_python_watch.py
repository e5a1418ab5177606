import freshet
import pytest
from readers import lines
from watcher import eventually


def test_a_watch_gives_each_batch_and_stops_with_its_block(at):
    at.put("a.json", lines({"id": 1}))
    with freshet.watch(at.source, at.table) as watch:
        assert watch.next_batch(60).rows_written == 1
        assert watch.next_batch(0) is None
        at.put("b.json", lines({"id": 2}, {"id": 3}))
        batch = next(iter(watch))
        assert (batch.batch, batch.rows_written, watch.running) == (2, 2, True)
    assert (watch.running, watch.state.rows_written, list(watch)) == (False, 3, [])
    at.put("c.json", lines({"id": 4}))
    assert at.load()["rows_written"] == 1
    assert at.column("id") == [1, 2, 3, 4]


def test_what_keeps_a_watch_from_starting_is_raised_at_once(at):
    with pytest.raises(freshet.Error, match="absent"):
        freshet.watch(at.root / "absent", at.table)
    with pytest.raises(freshet.UsageError, match="trigger"):
        freshet.watch(at.source, at.table, trigger="soon")


def test_a_failure_is_raised_by_iterating_or_else_on_leaving(at, caplog):
    at.put("a.json", lines({"id": 1}))
    at.load()
    at.put("b.json", lines({"id": 2, "new": 1}))
    with freshet.watch(at.source, at.table, evolution="failOnNewColumns") as watch:
        with pytest.raises(freshet.SchemaChangeError):
            list(watch)
        assert "new column" in caplog.text
    with (
        pytest.raises(freshet.SchemaChangeError),
        freshet.watch(at.source, at.table, evolution="failOnNewColumns") as w,
    ):
        eventually(lambda: not w.running)
    assert at.column("id") == [1]


def test_the_callers_exception_stops_the_watch(at):
    with pytest.raises(KeyError), freshet.watch(at.source, at.table) as watch:
        raise KeyError
    assert not watch.running
