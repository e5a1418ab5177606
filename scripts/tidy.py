#!/usr/bin/env python3
"""Runs clang-tidy on every core, and remembers which units were clean.

Run it from the repository's root: tidy.py BUILD_FOLDER FILE...

Each file is checked in the unit that the build compiles it in.

A clean result is kept in the user's cache folder under a hash of all that it depends on: the tool, its settings, the
compiler's command, and the preprocessed file with its comments. The repository's own path is left out, so clones share
results.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path.cwd()
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "freshet-tidy"
INCLUDED_SOURCE = re.compile(r'^#include "(.+\.cpp)"', re.MULTILINE)


class Tidy:
    def __init__(self, build: str) -> None:
        self.build = build
        entries = json.loads(Path(build, "compile_commands.json").read_text(encoding="utf-8"))
        self.commands: dict[Path, str] = {Path(entry["file"]).resolve(): entry["command"] for entry in entries}
        # Later lines of the version name the machine's processor.
        version = [
            line for line in subprocess.check_output(["clang-tidy", "--version"]).splitlines() if b"version" in line
        ]
        self.settings = b"".join(version) + Path(".clang-tidy").read_bytes()

    def units_of(self, files: list[str]) -> list[Path]:
        unit_of = {
            (ROOT / source).resolve(): unit
            for unit in self.commands
            if unit.parent.name == "Unity"
            for source in INCLUDED_SOURCE.findall(unit.read_text(encoding="utf-8"))
        }
        sources = [Path(file).resolve() for file in files]
        return sorted({unit_of.get(source, source) for source in sources})

    def clean_mark(self, file: Path) -> Path | None:
        """None for a file that the build does not name or that cannot be preprocessed: it is always checked."""
        command = self.commands.get(file)
        if command is None:
            return None
        words = shlex.split(command)
        output = words.index("-o")
        del words[output : output + 2]
        text = subprocess.run([*words, "-E", "-C", "-dD"], cwd=self.build, capture_output=True, check=False)
        if text.returncode != 0:
            return None
        inputs = self.settings + command.encode() + text.stdout
        return CACHE / hashlib.sha256(inputs.replace(bytes(ROOT), b"")).hexdigest()

    def is_clean(self, file: Path) -> bool:
        mark = self.clean_mark(file)
        if mark and mark.exists():
            return True
        result = subprocess.run(["clang-tidy", "--quiet", "-p", self.build, file], capture_output=True, check=False)
        if result.returncode != 0:
            os.write(sys.stderr.fileno(), result.stdout + result.stderr)
        elif mark:
            mark.touch()
        return result.returncode == 0


def main(build: str, files: list[str]) -> int:
    CACHE.mkdir(parents=True, exist_ok=True)
    tidy = Tidy(build)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = list(pool.map(tidy.is_clean, tidy.units_of(files)))
    print(f"clang-tidy: {sum(clean)} of {len(clean)} units are clean")
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
