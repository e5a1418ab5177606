"""The commands, flags, options and scripts that the pages name exist, also in examples that CI cannot run."""

import ast
import json
import re
import shlex
import subprocess
from functools import cache
from itertools import pairwise, takewhile

import pytest
from landing import FRESHET, REPOSITORY
from manual import PAGES

FLAG = r"(?<![\w-])--?[a-z0][a-z-]*"
OTHER_PROGRAMS = {"az", "cmake", "docker", "gcloud", "micromamba", "pip"}
# Of fd, as the benchmarks run it.
OTHER_FLAGS = {"--unrestricted", "--type", "--print0", "--size"}
NO_COMMANDS = {"freshet refresh token 1", "freshet one new file"}


@cache
def printed(*arguments):
    return subprocess.run([FRESHET, *arguments], capture_output=True, text=True, check=True).stdout


def subcommands(*command):
    listing = re.search(r"^COMMANDS:\n(.*?)\n\n", printed(*command, "--help"), re.MULTILINE | re.DOTALL)
    return re.findall(r"^  (\w+)", listing[1], re.MULTILINE) if listing else []


def flags(*command):
    """With those of its subcommands."""
    declared = re.findall(r"^ {2,10}(-\S+(?: +--\S+)?)", printed(*command, "--help"), re.MULTILINE)
    return set(re.findall(FLAG, " ".join(declared))).union(*(flags(*command, below) for below in subcommands(*command)))


@cache
def option_names():
    cells = re.findall(r"^\| (`.*?) \|", printed("options"), re.MULTILINE)
    return {bare(name) for name in re.findall(r"`(.*?)`", " ".join(cells))}


def bare(option):
    return option.lower().removeprefix("--").removeprefix("cloudfiles.")


def flags_among(words):
    return {word.split("=")[0] for word in words if re.match(FLAG, word)}


def check_options(words):
    for flag, value in pairwise(words):
        if flag == "-o" and "=" in value and value != "KEY=VALUE":
            assert bare(value.split("=")[0]) in option_names(), words


def check_scenario(words):
    scenarios = {found["name"]: found for found in map(json.loads, printed("bench", "--list", "--json").splitlines())}
    name = words[0] if words and not words[0].startswith("-") else "quick"
    if name.endswith(".toml"):
        assert "/" not in name or (REPOSITORY / name).exists(), name
        return
    cases = {case.split()[0] for case in scenarios[name]["cases"]}
    assert {value for flag, value in pairwise(words) if flag == "--case"} <= cases, words


def check_freshet(words):
    command = list(takewhile(lambda word: not word.startswith("-") and not word.isupper(), words[:1]))
    assert set(command) <= set(subcommands()), words
    assert flags_among(words) <= flags(*command), words
    check_options(words)
    if command == ["bench"]:
        check_scenario(words[1:])


def check_command(words):
    program, *rest = words
    if program.split("/")[-1] == "freshet" or words[:2] == ["./dev", "bench"]:
        check_freshet(rest)
    elif words[:2] == ["./dev", "run"]:
        if rest[1:] and rest[1] not in ("python", "COMMAND…"):
            check_command(rest[1:])
    elif program not in OTHER_PROGRAMS and not program.endswith("freshet-kernels"):
        script = (REPOSITORY / program).read_text()
        if program == "./dev" and rest:
            assert re.search(rf"^  {rest[0]} ", script, re.MULTILINE), words
        own = list(takewhile(lambda word: not word.endswith("/freshet"), rest))
        assert all(flag in script for flag in flags_among(own)), words
        if rest[len(own) + 1 :] and rest[len(own) + 1] in subcommands():
            check_freshet(rest[len(own) + 1 :])


def check_python(text):
    import freshet
    import freshet.spark

    for call in ast.walk(ast.parse(text)):
        if isinstance(call, ast.Call) and (name := ast.unparse(call.func)).startswith("freshet."):
            assert callable(eval(name, {"freshet": freshet}))
            assert {keyword.arg.replace("_", "-") for keyword in call.keywords} <= option_names(), name


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_examples_that_are_not_run_name_what_exists(page):
    for block in page.blocks:
        if "unrun" not in block.marks:
            continue
        if block.language == "python":
            check_python(block.text)
        if block.language == "cmake":
            tried = (REPOSITORY / "packaging/consumer/CMakeLists.txt").read_text()
            assert all(name in tried for name in re.findall(r"\S*Freshet[^)]*", block.text))
        for command in block.commands():
            check_command(shlex.split(re.sub(r"^\w+=\$\((.*)\)$", r"\1", command.text), comments=True))


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_running_text_names_what_exists(page):
    for span in page.code_spans():
        words = span.split()
        if words[0] in ("freshet", "./dev") and span not in NO_COMMANDS:
            check_command(words)
        elif words[0] in subcommands() and flags_among(words):
            check_freshet(words)
        elif words[0].startswith("--") or words[0] == "-o":
            assert flags_among(words) <= all_flags(), span
            check_options(words)


@cache
def all_flags():
    return flags() | OTHER_FLAGS | set(re.findall(FLAG, (REPOSITORY / "perf/flame_graph.py").read_text()))


@pytest.mark.parametrize(
    "command",
    ["freshet lode", "freshet load --cursor x", "freshet load -o absent=1", "./dev bench load --case x", "./dev biuld"],
)
def test_a_wrong_name_fails(command):
    with pytest.raises(AssertionError):
        check_command(command.split())
