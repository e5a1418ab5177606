"""Does what a reader would with a page's examples, in a folder of its own."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

from landing import FRESHET, REPOSITORY
from watcher import eventually

KEEPS_GOING = re.compile(r"freshet watch |--follow(?!-)|freshet run (?!.*--(once|check))")
OUTSIDE = re.compile(
    r"\w+://(?!127\.0\.0\.1[:/]|\w+@127\.0\.0\.1:)[^\s'\"]+|odbc:|(?<![^\s'\"=])[/~](?!dev/null)[\w/]\S*"
)
TIMING = re.compile(r"in [\d.]+ (ms|s)( \([\d.]+ \w+/s\))?")


def is_shown(output, shown):
    def plain(text):
        return "\n".join(" ".join(line.split()) for line in TIMING.sub("in TIME", text).strip().splitlines())

    return re.fullmatch(".*?".join(map(re.escape, plain(shown).split("…"))), plain(output), re.DOTALL)


class Session:
    def __init__(self, at):
        self.folder = at.root / "work"
        self.folder.mkdir()
        self.log = at.root / "output"
        self.stand_ins = {}
        self.exports = []
        self.environment = {"no_proxy": "*", "XDG_STATE_HOME": str(at.root / "home")}
        self.programs = [Path(FRESHET).parent]

    def put(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def localized(self, text):
        """The text with stand-ins for its hosts, buckets and absolute paths. It must have no others."""
        rest = text
        for written, actual in self.stand_ins.items():
            text, rest = text.replace(written, str(actual)), rest.replace(written, "STAND_IN")
        outside = OUTSIDE.search(rest)
        assert not outside, f"samples.py has no stand-in for {outside[0]}"
        return text

    def run(self, block):
        if "file" in block.marks:
            self.put(block.marks["file"], self.localized(block.text))
        elif block.language == "python":
            self.execute([sys.executable, "-c", "import freshet\n" + self.localized(block.text)])
        elif block.language == "cpp":
            self.put("example.cpp", self.localized(block.text))
            library = Path(FRESHET).parent
            linking = [f"-L{library}", f"-Wl,-rpath,{library}", "-lfreshet", "-Wl,--allow-shlib-undefined"]
            compiler = ["x86_64-conda-linux-gnu-g++", "-std=c++17", f"-I{REPOSITORY}/include"]
            self.execute([*compiler, "example.cpp", "-o", "example", *linking])
            self.execute(["./example"])
        else:
            for command in block.commands():
                self.enter(command)

    def enter(self, command):
        text = self.localized(command.text)
        if text.startswith("export "):
            self.exports.append(text)
            return
        keeps_going = bool(KEEPS_GOING.search(text))
        script = "\n".join([*self.exports, f"exec {text}" if keeps_going else text])
        output = self.execute(["bash", "-eo", "pipefail", "-c", script], command.status, keeps_going)
        assert command.output is None or is_shown(output, command.output), f"{text}\ngave\n{output}"

    def execute(self, arguments, status=0, keeps_going=False):
        path = os.pathsep.join([*map(str, self.programs), os.environ["PATH"]])
        settings = {"cwd": self.folder, "env": os.environ | self.environment | {"PATH": path}}
        with (
            open(self.log, "wb") as log,
            subprocess.Popen(arguments, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **settings) as process,
        ):
            try:
                if keeps_going:
                    self.let_catch_up(process)
                    assert process.poll() is None, f"{arguments[-1]}\nended by itself with\n{self.log.read_text()}"
                    process.terminate()
                process.wait(120)
            finally:
                process.kill()
        output = self.log.read_text()
        assert process.returncode == status, f"{arguments[-1]}\nexited {process.returncode} with\n{output}"
        return output

    def let_catch_up(self, process):
        """Waits until it has spoken and then fallen silent."""
        eventually(lambda: process.poll() is not None or self.log.stat().st_size)

        def is_silent():
            size = self.log.stat().st_size
            time.sleep(0.3)
            return size == self.log.stat().st_size

        eventually(is_silent)
