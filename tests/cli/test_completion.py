import os
import subprocess

import pytest
from landing import FRESHET


def suggested(at, line):
    return [row.split("\t")[0] for row in at.run("completion", "--line", line).decode().splitlines()]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("freshet s", ["sql", "sync", "status", "show", "skip"]),
        ("freshet notifications t", ["teardown"]),
        ("freshet  load in/ t/ --evo", ["--evolution"]),
        ("freshet load --on-change r", ["replace"]),
        ("freshet load --evolution f", ["failOnNewColumns"]),
        ("freshet load -o cloudFiles.schemaH", ["cloudFiles.schemaHints="]),
        ("freshet plan --storage ", ["local", "s3", "adls", "gcs"]),
        # File names are the shell's to complete.
        ("freshet load ", []),
        ("freshet load --state ", []),
        ("freshet report -o ", []),
        ("freshet nonsense ", []),
        ("freshet", []),
    ],
)
def test_suggestions(at, line, words):
    assert suggested(at, line) == words


def test_bash_completes_at_the_cursor_and_runs_nothing_that_was_typed(at):
    line = "freshet load $(touch ran) --evo table/"
    script = 'source <(freshet completion bash); COMP_LINE=$1; COMP_POINT=$2; _freshet; echo "${COMPREPLY[*]}"'
    path = {"PATH": os.path.dirname(FRESHET) + os.pathsep + os.environ["PATH"]}
    printed = subprocess.check_output(
        ["bash", "-c", script, "-", line, str(line.index(" table"))], cwd=at.root, env=path
    )
    assert printed == b"--evolution\n"
    assert not (at.root / "ran").exists()


def test_an_unknown_shell_is_refused(at):
    at.run("completion", "tcsh", status=2)
    assert "bash, zsh or fish" in at.stderr
