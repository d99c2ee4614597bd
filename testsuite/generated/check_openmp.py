#!/usr/bin/env python3
"""Compares random OpenMP programs under -fgpuc-openmp with the same under clang++ -fopenmp.

Each runs with one thread and with three, on each device. A loop that gpuc is meant to offload
must also have run there.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

sys.dont_write_bytecode = True

from openmp_loops import Program

HERE = Path(__file__).resolve().parent


def run(command: list[str], **settings: str) -> str:
    environment = os.environ | {"KMP_BLOCKTIME": "0"} | settings
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if result.returncode != 0 or result.stderr:
        sys.exit(f"{' '.join(command)} with {settings} has given {result.returncode}:\n{result.stderr}")
    return result.stdout


def write_batch(path: Path, programs: list[Program]) -> dict[int, Program]:
    """Returns the program that each line belongs to."""
    lines = ['#include "openmp_state.h"', "int main() { runAll(); }"]
    owners: dict[int, Program] = {}
    for program in programs:
        for line in program.text().splitlines():
            lines.append(line)
            owners[len(lines)] = program
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return owners


def check_batch(options: argparse.Namespace, programs: list[Program]) -> tuple[list[str], set[int]]:
    """Returns the failures, and the numbers of the programs with a loop that has stayed on the host."""
    stem = options.folder / f"batch{programs[0].number}"
    source, report = stem.with_suffix(".cpp"), stem.with_suffix(".json")
    owners = write_batch(source, programs)
    turn = programs[0].number // options.batch
    flags = [f"-std=c++{(11, 20, 14, 17)[turn % 4]}", "-w", f"-I{HERE}", str(source)]
    run([options.clang, "-fopenmp", *flags, "-o", f"{stem}.clang"])
    level = f"-O{(2, 0, 1)[turn % 3]}"
    run([options.gpuc, "-fgpuc-openmp", "-Wno-gpuc-race", level, options.archs, *flags, "-o", str(stem)])

    failures: list[str] = []
    stayed: set[int] = set()
    for threads in ("1", "3"):
        expected = run([f"{stem}.clang"], OMP_NUM_THREADS=threads).splitlines()
        for device in options.devices.split(","):
            where = f"on {device} with {threads} threads"
            settings = {"GPUC_DEVICE": device, "GPUC_OFFLOAD": "always", "GPUC_REPORT": str(report)}
            got = run([str(stem)], OMP_NUM_THREADS=threads, **settings).splitlines()
            for program, right, own in zip(programs, expected, got, strict=True):
                if own != right:
                    failures.append(f"program {program.number} differs {where}")
            for call in json.loads(report.read_text(encoding="utf-8")).get("host_calls", []):
                program = owners[int(call["location"].rpartition(":")[2])]
                if threads != "1":
                    stayed.add(program.number)
                if not program.may_stay or "does not compile" in call["reason"]:
                    failures.append(f"{call['location']} stays {where}: {call['reason']}")
    return failures, stayed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gpuc")
    parser.add_argument("folder", type=Path, help="where the programs go")
    parser.add_argument("--clang", default="clang++-22")
    parser.add_argument("--offload-arch", dest="archs", default="none")
    parser.add_argument("--devices", default="cpu,cpu-isolated")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--batch", type=int, default=100, help="the programs in one file")
    options = parser.parse_args()
    options.archs = f"--offload-arch={options.archs}"
    options.folder.mkdir(parents=True, exist_ok=True)

    failures = stayed = 0
    end = options.first + options.count
    for first in range(options.first, end, options.batch):
        numbers = range(first, min(first + options.batch, end))
        found, on_host = check_batch(options, [Program(options.seed, number) for number in numbers])
        for failure in found:
            print(failure, flush=True)
        failures += len(found)
        stayed += len(on_host)
    print(f"{failures} failures in {options.count} programs; {options.count - stayed} wholly offloaded")
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
