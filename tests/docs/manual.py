"""The manual's pages, as prose and code blocks. docs/architecture.md says how a block is marked."""

import re
import textwrap
from dataclasses import dataclass

from landing import REPOSITORY

FENCED = r"^(?P<margin> *)(?P<fence>```+|~~~+)(?P<info>.*)\n(?P<body>(?s:.*?))^(?P=margin)(?P=fence)$"
INDENTED = r"(?<=\n\n)(?P<indented>(?:    .*\n)+)"
BLOCK = re.compile(f"{FENCED}|{INDENTED}", re.MULTILINE)
# Where the command is in a line of each kind of file that starts one.
STARTERS = {"ini": r"^ExecStart=(.*)", "crontab": r"^(?:\S+ +){5}(.*)"}


@dataclass
class Command:
    text: str
    output: str | None = None

    @property
    def status(self):
        stated = re.search(r"# exit (\d+)", self.text)
        return int(stated[1]) if stated else 0


@dataclass
class Block:
    language: str
    marks: dict
    text: str

    def commands(self):
        text = re.sub(r"\\\n\s*", "", self.text)
        if self.language == "sh":
            return [Command(line) for line in text.splitlines() if line]
        if self.language == "console":
            before, *parts = re.split(r"^\$ ", text, flags=re.MULTILINE)
            assert not before, f"output comes before any command: {before}"
            return [Command(*part.split("\n", 1)) for part in parts]
        if self.language in STARTERS:
            return [Command(line) for line in re.findall(STARTERS[self.language], text, re.MULTILINE)]
        return []


def block_of(match):
    if match["indented"]:
        return Block("sh", {}, textwrap.dedent(match["indented"]))
    language, *marks = match["info"].split() or [""]
    return Block(language, dict(mark.split("=") for mark in marks), textwrap.dedent(match["body"]))


class Page:
    def __init__(self, path):
        self.path = path
        self.name = path.stem
        text = path.read_text()
        self.blocks = [block_of(match) for match in BLOCK.finditer(text)]
        self.prose = BLOCK.sub("", text)

    def __str__(self):
        return self.name

    def code_spans(self):
        return [
            " ".join(span.split()) for _, span in re.findall(r"(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)", self.prose, re.S)
        ]

    def links(self):
        return re.findall(r"\]\(([^)\s]+)\)", self.prose)

    def anchors(self):
        """As GitHub makes them from headings."""
        headings = re.findall(r"^#+ (.*)", self.prose, re.MULTILINE)
        return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


PAGES = [Page(path) for path in sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/**/*.md")])]
