#!/usr/bin/env python3
"""Checks that random host programs give the serial header's results, however data moves."""

from __future__ import annotations

import argparse
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from check_safety import positive
from generate_captures import natural
from host_programs import PLACES, source

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
SERIAL = "serial"
OTHER = "other"
COMPILE_SECONDS = 900
RUN_SECONDS = 60


class BuildError(Exception):
    """A file does not compile."""


@dataclass
class Tally:
    programs: int = 0
    # Those that move fewer bytes in the last build than in the first.
    deferring: int = 0
    bytes_first: int = 0
    bytes_last: int = 0
    failures: list[str] = field(default_factory=list)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--gpuc", type=Path, required=True, help="the compiler")
    add("--serial", default="clang++", help="another compiler, for the serial header")
    add("--other", default="g++", help="the compiler of the steps that gpuc does not compile")
    add("--work", type=Path, required=True, help="a folder for sources and programs")
    add("--seed", type=natural, default=1)
    add("--programs", type=positive, default=100)
    add("--first", type=natural, default=0, help="the number of the first program")
    add("--batch", type=positive, default=100, help="programs in a source file")
    add("--jobs", type=positive, default=1, help="batches at a time")
    add("--builds", default="-O0,-O2", help="gpuc's flags for each build, with commas between")
    add("--offload-arch", default="none")
    add("--device", default="cpu-isolated", help="the value of GPUC_DEVICE")
    add("--min-deferring", type=float, default=0, metavar="PERCENT", help="of programs, or fail")
    add("--keep", action="store_true", help="keep the executables of batches that pass")
    return parser.parse_args()


def compile_with(options: argparse.Namespace, build: str, *arguments: str | Path) -> None:
    if build in (SERIAL, OTHER):
        command = [options.serial if build == SERIAL else options.other, f"-I{ROOT}/runtime/include"]
        command += ["-O1"] * (build == OTHER)
    else:
        command = [options.gpuc, f"--offload-arch={options.offload_arch}", *shlex.split(build)]
    command += ["-std=c++20", "-w", "-pthread", f"-I{ROOT}", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=COMPILE_SECONDS)
    if result.returncode:
        raise BuildError(f"{shlex.join(map(str, command))}\n{result.stderr[:4000]}")


def file_name(stem: str, build: str) -> str:
    return stem + "-" + build.replace(" ", "").lstrip("-")


def build_support(options: argparse.Namespace, build: str) -> list[str | Path]:
    """Compiles what all programs share, and returns it as the arguments of a link."""
    parts: list[str | Path] = [options.work / (file_name("support", build) + ".o")]
    compile_with(options, build, "-c", HERE / "host_support.cpp", "-o", parts[0])
    for place in PLACES:
        is_library = place == "SharedLibrary"
        parts.append(options.work / (file_name(place, build) + (".so" if is_library else ".o")))
        flags = [f"-DPLACE={place}", *(["-shared", "-fPIC"] if is_library else ["-c"])]
        flags += ["-DWITHOUT_KERNELS"] * (place == "FileWithoutKernels")
        compiler = OTHER if place == "OtherCompiler" else build
        compile_with(options, compiler, *flags, HERE / "host_elsewhere.cpp", "-o", parts[-1])
    return parts


def run(program: Path, number: int, device: str) -> tuple[str, int]:
    """All that the program says, and the bytes that it moves."""
    report = program.parent / "report.json"
    report.unlink(missing_ok=True)
    environment = os.environ | {"GPUC_DEVICE": device, "GPUC_REPORT": str(report)}
    try:
        result = subprocess.run(
            [program, str(number)], capture_output=True, env=environment, timeout=RUN_SECONDS
        )
    except subprocess.TimeoutExpired:
        return f"no end after {RUN_SECONDS} s", 0
    text = (result.stdout + result.stderr).decode(errors="replace").strip()
    if result.returncode:
        return f"{text} (status {result.returncode})", 0
    counts = json.loads(report.read_text()) if report.exists() else {}
    return text, counts.get("bytes_to_device", 0) + counts.get("bytes_from_device", 0)


def check_batch(
    options: argparse.Namespace, support: dict[str, list[str | Path]], first: int
) -> Tally:
    builds = [build for build in support if build != SERIAL]
    numbers = range(first, min(first + options.batch, options.first + options.programs))
    folder = options.work / f"seed{options.seed}-{first}"
    folder.mkdir(exist_ok=True)
    path = folder / "programs.cpp"
    path.write_text(source(options.seed, numbers))
    programs = {build: folder / file_name("programs", build) for build in (SERIAL, *builds)}
    for build, program in programs.items():
        compile_with(options, build, path, *support[build], "-o", program)

    tally = Tally(programs=len(numbers))
    for number in numbers:
        wanted, _ = run(programs[SERIAL], number, options.device)
        results = [run(programs[build], number, options.device) for build in builds]
        wrong = [f"  {b}: {text[-300:]}" for b, (text, _) in zip(builds, results) if text != wanted]
        if wrong or not wanted.split(" ")[-1].isdigit():
            heading = f"FAILED: --seed {options.seed} --first {number} --programs 1 ({path})"
            tally.failures.append("\n".join([heading, f"  {SERIAL}: {wanted[-300:]}", *wrong]))
        tally.bytes_first += results[0][1]
        tally.bytes_last += results[-1][1]
        tally.deferring += results[-1][1] < results[0][1]
    if not tally.failures and not options.keep:
        for program in programs.values():
            program.unlink()
    return tally


def main() -> int:
    options = parse_options()
    options.work = options.work.resolve()
    builds = options.builds.split(",")
    firsts = range(options.first, options.first + options.programs, options.batch)
    tallies = []
    try:
        options.work.mkdir(parents=True, exist_ok=True)
        support = {build: build_support(options, build) for build in (SERIAL, *builds)}
        with ThreadPoolExecutor(options.jobs) as pool:
            for tally in pool.map(lambda first: check_batch(options, support, first), firsts):
                for text in tally.failures:
                    print(text, flush=True)
                tallies.append(tally)
    except (BuildError, OSError, subprocess.TimeoutExpired) as error:
        sys.exit(f"cannot build: {error}")

    failures = sum(len(tally.failures) for tally in tallies)
    deferring = sum(tally.deferring for tally in tallies)
    print(f"{options.programs} programs, {failures} wrong")
    print(
        f"{deferring} move less with {builds[-1]} than with {builds[0]}; in all,",
        f"{sum(tally.bytes_last for tally in tallies)} bytes against",
        sum(tally.bytes_first for tally in tallies),
    )
    if 100 * deferring < options.min_deferring * options.programs:
        print(f"FAILED: fewer than {options.min_deferring}% move less")
        return 1
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
