#!/usr/bin/env python3
"""Runs clang-tidy on files, but not on those that have passed before exactly as they are now.

A pass is remembered in the user's cache folder, under a hash of all that decides the result: the
tool's version, the compile commands, each file that they read, and the .clang-tidy files above those.
The hash leaves out where the checkout lies, so that clones share the cache. Run this from the root
of the checkout.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path.cwd()
PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gpuc" / "tidy"
JOBS = len(os.sched_getaffinity(0))

# Precompiled headers go, since they need a build, hide missing includes, and save clang-tidy no time.
UNWANTED = re.compile(r" -Xclang -include(-pch)? -Xclang (\"[^\"]*|\S*)cmake_pch\S*| -o \S+")


def read_commands(build: Path, files: list[Path]) -> dict[Path, list[str]]:
    """Returns the different commands with which the build compiles each file."""
    known: dict[Path, set[str]] = defaultdict(set)
    for entry in json.loads((build / "compile_commands.json").read_text(encoding="utf-8")):
        known[Path(entry["file"]).resolve()].add(UNWANTED.sub("", entry["command"]))
    # The build does not know the inputs of lit's tests, nor a header that nothing includes.
    includes = [f"-I{ROOT}", f"-I{ROOT}/runtime/include"]
    plain = [shutil.which("clang++") or "clang++", "-std=c++20", *includes, "-c", "-x"]
    return {
        file: sorted(known[file])
        or [shlex.join([*plain, "c++" if file.suffix == ".cpp" else "c++-header", str(file)])]
        for file in files
    }


def write_database(folder: Path, commands: dict[Path, list[str]]) -> None:
    entries = [
        {"directory": str(ROOT), "file": str(file), "command": command}
        for file in commands
        for command in commands[file]
    ]
    (folder / "compile_commands.json").write_text(json.dumps(entries), encoding="utf-8")


def scan_inputs(database: Path) -> dict[Path, list[list[str]]]:
    """Returns what each of a file's commands reads. A command that fails has no list."""
    command = ["clang-scan-deps", f"-compilation-database={database}/compile_commands.json"]
    scan = subprocess.run([*command, "-j", str(JOBS)], capture_output=True, text=True, check=False)
    inputs = defaultdict(list)
    for rule in scan.stdout.replace("\\\n", "").splitlines():
        # A rule of Make names its target, then the source, and then the headers.
        paths = [word.replace("\\ ", " ") for word in re.split(r"(?<!\\) +", rule.strip())[1:]]
        inputs[Path(paths[0]).resolve()].append(paths)
    return inputs


@cache
def describe(path: str) -> str:
    """Returns the file's name, with a hash of its text and of the settings that apply to it."""
    file = Path(path).resolve()
    settings = [folder / ".clang-tidy" for folder in file.parents]
    texts = [each.read_bytes() for each in (file, *settings) if each.is_file()]
    return f"{file} {hashlib.sha256(bytes(1).join(texts)).hexdigest()}"


def record_of(version: str, commands: list[str], inputs: list[list[str]]) -> Path | None:
    """Returns the file that stands for a pass, unless some of the inputs are unknown."""
    if len(inputs) != len(commands):
        return None
    lines = [version, *commands, *{describe(path) for paths in inputs for path in paths}]
    text = "\n".join(sorted(line.replace(str(ROOT), ".") for line in lines))
    return PASSES / hashlib.sha256(text.encode()).hexdigest()


def tidy(database: Path, file: Path, record: Path | None) -> bool:
    command = ["clang-tidy", "--quiet", "-p", str(database), str(file)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
        return False
    print(f"  {os.path.relpath(file)}", flush=True)
    if record:
        record.touch()
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder that holds compile_commands.json")
    parser.add_argument("files", type=Path, nargs="+")
    options = parser.parse_args()
    files = [file.resolve() for file in options.files]
    commands = read_commands(options.build, files)
    # The later lines name the machine's processor.
    version = subprocess.check_output(["clang-tidy", "--version"], text=True).splitlines()[:2]
    PASSES.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(JOBS) as pool:
        database = Path(folder)
        write_database(database, commands)
        inputs = scan_inputs(database)
        records = {file: record_of(str(version), commands[file], inputs[file]) for file in files}
        pending = [file for file, record in records.items() if not (record and record.exists())]
        print(f"  {len(records) - len(pending)} have passed before, and have not changed", flush=True)
        passed = list(pool.map(lambda file: tidy(database, file, records[file]), pending))
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
