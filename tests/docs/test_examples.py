"""Runs the examples as the pages have them."""

import pytest
from manual import PAGES, STARTERS, Block
from reader_session import Session, is_shown
from samples import SAMPLES

RUNNABLE = {"sh", "console", "python", "cpp", *STARTERS}
REASONS = {"benchmark", "cloud", "cluster", "databricks", "install", "server"}


def to_run(page):
    return [block for block in page.blocks if "unrun" not in block.marks and block.language != "syntax"]


@pytest.mark.parametrize("page", list(filter(to_run, PAGES)), ids=str)
def test_the_examples_run(page, at, request):
    session = Session(at)
    for prepare in SAMPLES.get(page.name, []):
        prepare(session, request)
    for block in to_run(page):
        session.run(block)


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_no_block_is_passed_over(page):
    for place, block in enumerate(page.blocks):
        assert block.marks.keys() <= {"file", "unrun"}, block
        if "unrun" in block.marks:
            assert block.marks["unrun"] in REASONS, block
        elif "file" in block.marks:
            name = block.marks["file"].split("/")[0]
            assert any(name in later.text for later in page.blocks[place + 1 :]), f"no later block uses {name}"
        elif block.language == "syntax":
            assert block.text.split()[0].isupper() and "[" in block.text, f"this is no grammar of SQL: {block}"
        else:
            assert block.language in RUNNABLE, f"nothing runs {block}"
            assert block.language in ("python", "cpp") or block.commands(), block


def test_every_sample_has_its_page():
    assert SAMPLES.keys() <= {page.name for page in PAGES if to_run(page)}


@pytest.mark.parametrize(
    "command", ["echo s3://lake/x", "echo 'https://example.com'", "echo odbc:DSN=x", "echo /srv/x", "echo --a=~/x"]
)
def test_an_address_with_no_stand_in_is_not_run(at, command):
    with pytest.raises(AssertionError, match="no stand-in"):
        Session(at).run(Block("sh", {}, command))


def test_a_wrong_status_or_output_fails(at):
    session = Session(at)
    with pytest.raises(AssertionError, match="exited 2"):
        session.run(Block("sh", {}, "freshet load --absent"))
    with pytest.raises(AssertionError, match="gave"):
        session.run(Block("console", {}, "$ echo 2 rows\n3 rows\n"))
    assert is_shown("2  rows in 1.5 ms (2 kB/s); more\n", "2 rows in 9 ms (1 MB/s); …")
