"""Runs clang-tidy on every unit of a build, and skips those that have passed before with the same inputs.

The build compiles a folder as one unit that includes its files. Some checks look only at a unit's main file, so this
script joins the files' text instead, and maps each message back to the file that it is about.

usage: tidy.py CLANG_TIDY BUILD_FOLDER CACHE_FOLDER
"""
import bisect
import functools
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
PROJECT_INCLUDE = re.compile(r'^#include "(.*)"', re.MULTILINE)


@functools.cache
def direct_includes(file: Path) -> list[Path]:
    # A generated header changes only with the .proto file that it comes from.
    names = (name.replace(".pb.h", ".proto") for name in PROJECT_INCLUDE.findall(file.read_text()))
    return [ROOT / name for name in names if (ROOT / name).is_file()]


def with_includes(files: list[Path]) -> list[Path]:
    found = list(files)
    for file in found:
        found.extend(included for included in direct_includes(file) if included not in found)
    return found


class Unit:
    def __init__(self, command: dict[str, str], build: Path) -> None:
        main = Path(command["file"])
        self.sources = direct_includes(main) if main.parent.name == "Unity" else [main]
        self.joined = build / "joined" / (command["output"].removeprefix(f"{build}/").replace("/", "-") + ".cpp")
        self.directory = command["directory"]
        self.flags = [word for word in shlex.split(command["command"])[1:] if word != str(main)]
        self.first_lines: list[int] = []

    def join_sources(self) -> None:
        lines: list[str] = []
        for source in self.sources:
            included = {line for line in lines if line.startswith("#include")}
            self.first_lines.append(len(lines) + 1)
            lines += ["" if line in included else line for line in source.read_text().splitlines()]
        self.joined.parent.mkdir(exist_ok=True)
        self.joined.write_text("\n".join(lines) + "\n")

    def original_place(self, place: re.Match[str]) -> str:
        index = bisect.bisect(self.first_lines, int(place[1])) - 1
        return f"{self.sources[index].relative_to(ROOT)}:{int(place[1]) - self.first_lines[index] + 1}"

    def passes(self, tidy: str, cache: Path) -> bool:
        config = ROOT / ("tests/.clang-tidy" if self.sources[0].is_relative_to(ROOT / "tests") else ".clang-tidy")
        digest = hashlib.sha256(" ".join([tidy, *self.flags]).replace(str(ROOT), "").encode())
        for file in [ROOT / ".clang-tidy", config, *with_includes(self.sources)]:
            digest.update(file.read_bytes())
        passed = cache / digest.hexdigest()[:32]
        if passed.exists():
            return True
        self.join_sources()
        done = subprocess.run([tidy, "--quiet", f"--config-file={config}", self.joined, "--", *self.flags],
                              cwd=self.directory, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        if done.returncode != 0:
            print(re.sub(re.escape(str(self.joined)) + r":(\d+)", self.original_place, done.stdout), flush=True)
            return False
        passed.touch()
        return True


def main() -> int:
    tidy, build, cache = sys.argv[1], Path(sys.argv[2]).resolve(), Path(sys.argv[3])
    cache.mkdir(parents=True, exist_ok=True)
    units = [Unit(command, build) for command in json.loads((build / "compile_commands.json").read_text())]
    own = {unit.sources[0]: unit for unit in units
           if unit.sources and unit.sources[0].suffix == ".cpp" and not unit.sources[0].is_relative_to(build)}
    # The largest go first, so that no core is left alone with one at the end.
    ordered = sorted(own.values(), key=lambda unit: -sum(source.stat().st_size for source in unit.sources))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return 0 if all(list(pool.map(lambda unit: unit.passes(tidy, cache), ordered))) else 1


if __name__ == "__main__":
    sys.exit(main())
