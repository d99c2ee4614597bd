"""Compiles a batch of kernels with gpuc and runs their launches."""

from __future__ import annotations

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from safety_kernels import Kernel
from safety_launches import Launch
from safety_sources import FIRST_LINE, kernel_source, oracle_source

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
REFUSALS = ("data race on '", "cannot prove", "a constant index is out", "is read before anything")
COMPILE_SECONDS = 900
RUN_SECONDS = 120

# The oracle traps if the generator breaks its promise of no other undefined behaviour.
UNDEFINED = "signed-integer-overflow,integer-divide-by-zero,shift-exponent,array-bounds"


class BatchError(Exception):
    """The batch cannot be judged."""


@dataclass(frozen=True)
class Verdict:
    """What the oracle says of a launch."""

    racy: bool
    out_of_bounds: bool
    stray_pointer: bool
    sizes: list[int]


@dataclass(frozen=True)
class Outcome:
    """What gpuc does with a launch."""

    as_oracle: bool = False
    unchanged: bool = False
    # Whether all memory outside the written buffers is intact.
    contained: bool = False
    error: str = ""
    crash: str = ""


@dataclass(frozen=True)
class Compiler:
    gpuc: Path
    offload_arch: str

    def attempt(self, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
        command = [str(self.gpuc), "-std=c++20", "-w", f"-I{ROOT}", *map(str, arguments)]
        try:
            return subprocess.run(command, capture_output=True, text=True, timeout=COMPILE_SECONDS)
        except subprocess.TimeoutExpired as error:
            raise BatchError(str(error)) from error

    def run(self, *arguments: str | Path) -> None:
        result = self.attempt(*arguments)
        if result.returncode:
            raise _failure(result)

    def build_runner(self, work: Path) -> Path:
        runner = work / "runner.o"
        self.run("--offload-arch=none", "-O1", "-c", HERE / "safety_runner.cpp", "-o", runner)
        return runner


def _is_refusal(line: str) -> bool:
    return any(words in line for words in REFUSALS)


def _failure(result: subprocess.CompletedProcess[str]) -> BatchError:
    command = " ".join(map(str, result.args))
    lines = result.stderr.splitlines()
    odd = [line for line in lines if "error" in line and not _is_refusal(line)]
    shown = "\n".join(line[:400] for line in (odd or lines)[:20])
    return BatchError(f"status {result.returncode} from {command}\n{shown}")


class Batch:
    def __init__(self, compiler: Compiler, folder: Path, kernels: list[Kernel]) -> None:
        self.compiler = compiler
        self.folder = folder
        self.kernels = kernels
        self.arch = f"--offload-arch={compiler.offload_arch}"
        folder.mkdir(parents=True, exist_ok=True)
        self.source = folder / "kernels.cpp"
        self.source.write_text(kernel_source(kernels))

    def refusals(self, level: str) -> dict[int, list[str]]:
        """The compile errors, by the number of the kernel."""
        flags = ("-fsyntax-only", "-ferror-limit=0", "-fno-caret-diagnostics")
        result = self.compiler.attempt(self.arch, level, *flags, self.source)
        refused: dict[int, list[str]] = {}
        for line in result.stderr.splitlines():
            if not re.search(r"(^|: )(fatal )?error: ", line):
                continue
            found = re.fullmatch(rf"{re.escape(str(self.source))}:(\d+):\d+: error: (.*)", line)
            slot = int(found[1]) - FIRST_LINE if found else -1
            if not (found and _is_refusal(line) and 0 <= slot < len(self.kernels)):
                raise _failure(result)
            refused.setdefault(self.kernels[slot].number, []).append(found[2])
        if result.returncode != (1 if refused else 0) or "Stack dump" in result.stderr:
            raise _failure(result)
        return {number: sorted(messages) for number, messages in refused.items()}

    def build(self, levels: list[str], refused: set[int], runner: Path) -> dict[str, Path]:
        """A program for each level of optimisation."""
        source, oracle = self.folder / "oracle.cpp", self.folder / "oracle.o"
        source.write_text(oracle_source(self.kernels))
        traps = (f"-fsanitize={UNDEFINED}", f"-fsanitize-trap={UNDEFINED}")
        self.compiler.run("--offload-arch=none", "-O0", *traps, "-c", source, "-o", oracle)
        accepted = self.folder / "accepted.cpp"
        accepted.write_text(kernel_source(self.kernels, refused))
        programs = {level: self.folder / f"program{level}" for level in levels}
        for level, program in programs.items():
            self.compiler.run(self.arch, level, accepted, oracle, runner, "-o", program)
        return programs

    def run(
        self, program: Path, device: str, launches: list[Launch]
    ) -> list[tuple[Verdict, Outcome | None]]:
        """The program stops at a missed error or a crash, and is started again for the rest."""
        first = self.kernels[0].number
        lines = [launch.encode(launch.kernel.number - first) for launch in launches]
        (self.folder / "launches.txt").write_text("".join(lines))
        results: list[tuple[Verdict, Outcome | None]] = []
        while len(results) < len(launches):
            output, ending = _execute(program, device, "".join(lines[len(results) :]))
            for k in range(0, len(output), 2):
                racy, outside, stray, *sizes = map(int, output[k].split())
                outcome = _outcome(output[k + 1]) if k + 1 < len(output) else Outcome(crash=ending)
                results.append((Verdict(bool(racy), bool(outside), bool(stray), sizes), outcome))
            if not output:
                launch = launches[len(results)]
                where = f"kernel {launch.kernel.number}, launch {launch.number}"
                raise BatchError(f"the oracle of {program} fails at {where}: {ending}")
        return results


def _execute(program: Path, device: str, text: str) -> tuple[list[str], str]:
    """The complete lines that the program prints, and how it ends."""
    try:
        result = subprocess.run(
            [program],
            input=text.encode(),
            capture_output=True,
            env=os.environ | {"GPUC_DEVICE": device},
            timeout=RUN_SECONDS,
        )
        output = result.stdout
        ending = f"status {result.returncode} {result.stderr.decode(errors='replace')[-300:]}"
    except subprocess.TimeoutExpired as error:
        output, ending = error.stdout or b"", f"no end after {RUN_SECONDS} s"
    return output.decode(errors="replace").split("\n")[:-1], ending.strip()


def _outcome(line: str) -> Outcome | None:
    if line == "-":
        return None
    as_oracle, unchanged, contained, error = line.split(" ", 3)
    return Outcome(as_oracle == "1", unchanged == "1", contained == "1", error)
