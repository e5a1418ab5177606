"""Links lead somewhere, and every page can be found."""

import re
import subprocess

import pytest
from landing import REPOSITORY
from manual import PAGES

BY_PATH = {page.path: page for page in PAGES}


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_links_and_anchors_resolve(page):
    broken = []
    for link in page.links():
        if link.startswith("https://"):
            continue
        name, _, anchor = link.partition("#")
        target = (page.path.parent / name).resolve() if name else page.path
        if not target.exists() or (anchor and BY_PATH[target].anchors().count(anchor) != 1):
            broken.append(link)
    assert not broken


def test_the_readme_links_every_page():
    readme = BY_PATH[REPOSITORY / "README.md"]
    assert BY_PATH.keys() <= {readme.path, *(REPOSITORY / link for link in readme.links())}


def test_pages_that_the_code_names_exist():
    search = ["git", "grep", "-ohE", r"docs/[a-z-]+\.md"]
    named = subprocess.run(search, cwd=REPOSITORY, capture_output=True, text=True, check=True).stdout
    assert {REPOSITORY / name for name in re.findall(r"\S+", named)} <= BY_PATH.keys()
