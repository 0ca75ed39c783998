"""Follows a page of the manual as its reader would: saves its files, and runs its commands and its Python."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]

FILE_NAME = re.compile(r"# (\S+\.\w+)\n")
RUNS = re.compile(r"biofw |pytest\b|python \S+\.py\b")
NEEDS_DATA = re.compile(r"\bdata/\w")
NEEDS_NETWORK = re.compile(r"\bfetch\b|--scheduler|\bdeep_face\b")


def blocks(page):
    """The language and the text of each fenced block."""
    return re.findall(r"^```(\w*)\n(.*?)^```$", (ROOT / page).read_text("utf-8"), re.MULTILINE | re.DOTALL)


def install(source, site):
    """Builds and installs a package in the folder `site`, with no download."""
    options = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation", "--no-compile", "--target", site]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, source], check=True)


class Reader:
    def __init__(self, folder, data=None):
        self.folder, self.data = folder, data
        self.output = {}
        """What each command printed."""
        self.left_out = []
        """What needs the real data, if there is none."""
        self.script = ""
        if data:
            (folder / "data").symlink_to(data)

    def follow(self, page):
        """Python blocks that are no files make up one script, which `run_script` runs."""
        for language, text in blocks(page):
            if name := FILE_NAME.match(text) if language != "sh" else None:
                path = self.folder / name[1]
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text[name.end() :], "utf-8")
            elif language == "python" and self._has_data_for(text):
                self.script += text
            elif language == "sh":
                for line in text.replace("\\\n", " ").splitlines():
                    self._type(line.removeprefix(".venv/bin/"))

    def run_script(self, ending=""):
        (self.folder / "page_script.py").write_text(self.script + ending, "utf-8")
        return self._shell("python page_script.py")

    def _type(self, line):
        if package := re.match(r'pip install -e "(\.(/\w+)?)\[test]', line):
            install(self.folder / package[1], self.folder / "site")
        elif RUNS.match(line) and not NEEDS_NETWORK.search(line) and self._has_data_for(line):
            self.output[line] = self._shell(line)

    def _has_data_for(self, text):
        if NEEDS_DATA.search(text) and not self.data:
            self.left_out.append(text)
            return False
        return True

    def _shell(self, line):
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        modules = os.pathsep.join(filter(None, [str(self.folder / "site"), os.environ.get("PYTHONPATH")]))
        environment = os.environ | {"PATH": path, "PYTHONPATH": modules, "COLUMNS": "200"}
        done = subprocess.run(
            line, shell=True, cwd=self.folder, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
        return done.stdout
