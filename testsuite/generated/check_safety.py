#!/usr/bin/env python3
"""Checks gpuc's verdicts on races and bounds against an oracle that enumerates the items."""

from __future__ import annotations

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from generate_captures import natural
from safety_batch import Batch, BatchError, Compiler
from safety_kernels import KernelMaker
from safety_launches import LaunchMaker
from safety_report import CLASSES, OTHER, Report

LEVELS = ["-O0", "-O3"]


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not positive")
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--gpuc", type=Path, required=True, help="the compiler")
    add("--work", type=Path, required=True, help="a folder for sources and programs")
    add("--seed", type=natural, default=1)
    add("--kernels", type=positive, default=100)
    add("--first", type=natural, default=0, help="the number of the first kernel")
    add("--launches", type=positive, default=12, help="for each kernel")
    add("--batch", type=positive, default=100, help="kernels in a source file")
    add("--jobs", type=positive, default=1, help="batches at a time")
    add("--offload-arch", default="none")
    add("--devices", default="cpu-isolated,cpu", help="values of GPUC_DEVICE, with commas")
    add("--optimise-every", type=positive, default=5, metavar="N", help="every Nth batch at -O3")
    add("--max-refused", type=float, metavar="PERCENT", help="of the safe launches, or fail")
    add("--require-all-verdicts", action="store_true", help="fail unless the oracle gives each")
    add("--verbose", action="store_true", help="list the safe launches that are refused")
    return parser.parse_args()


def check_batch(
    options: argparse.Namespace, compiler: Compiler, runner: Path, first: int
) -> Report:
    report = Report(options.seed)
    numbers = range(first, min(first + options.batch, options.first + options.kernels))
    kernels = [KernelMaker(options.seed, number).make() for number in numbers]
    launches = [
        LaunchMaker(options.seed, k, n).make() for k in kernels for n in range(options.launches)
    ]
    launches = [launch for launch in launches if launch.fits()]
    batch = Batch(compiler, options.work / f"seed{options.seed}-{first}", kernels)
    optimise = (first - options.first) // options.batch % options.optimise_every == 0
    try:
        refused, optimised = (batch.refusals(level) for level in LEVELS)
        for number in numbers:
            if refused.get(number) != optimised.get(number):
                both = f"{refused.get(number)} at -O0, {optimised.get(number)} at -O3"
                raise BatchError(f"kernel {number} of {batch.source} gets {both}")
        programs = batch.build(LEVELS if optimise else LEVELS[:1], set(refused), runner)
        runs = {
            f"{level} on {device}": batch.run(program, device, launches)
            for level, program in programs.items()
            for device in options.devices.split(",")
        }
    except BatchError as error:
        again = f"--seed {options.seed} --first {first} --kernels {len(kernels)}"
        report.fail(OTHER, f"{again}: {error}")
        return report

    report.counts.update({"kernels": len(kernels), "refused kernels": len(refused)})
    for launch, results in zip(launches, zip(*runs.values())):
        outcomes = {where: outcome for where, (_, outcome) in zip(runs, results) if outcome}
        refusal = "; ".join(refused.get(launch.kernel.number, ()))
        report.add(launch, results[0][0], outcomes, refusal)
    # Long runs would fill the disk, and only a failure needs its programs.
    if not report.failures:
        for path in (*programs.values(), batch.folder / "oracle.o"):
            path.unlink()
    return report


def main() -> int:
    options = parse_options()
    options.work = options.work.resolve()
    compiler = Compiler(options.gpuc, options.offload_arch)
    try:
        options.work.mkdir(parents=True, exist_ok=True)
        runner = compiler.build_runner(options.work)
    except (BatchError, OSError) as error:
        sys.exit(f"cannot build the runner: {error}")

    total = Report(options.seed)
    firsts = range(options.first, options.first + options.kernels, options.batch)
    with ThreadPoolExecutor(options.jobs) as pool:
        for report in pool.map(lambda first: check_batch(options, compiler, runner, first), firsts):
            for text in report.failures + (report.refusals if options.verbose else []):
                print(text, flush=True)
            total.merge(report)
    print(total.summary())

    shortfalls = []
    if options.require_all_verdicts:
        shortfalls += [f"no launch is {kind}" for kind in CLASSES if not total.counts[kind]]
    if options.max_refused is not None and 100 * total.refused_share() > options.max_refused:
        shortfalls.append(f"more than {options.max_refused}% of the safe launches are refused")
    for text in shortfalls:
        print(f"FAILED: {text}")
    return 1 if total.failures or shortfalls else 0


if __name__ == "__main__":
    sys.exit(main())
