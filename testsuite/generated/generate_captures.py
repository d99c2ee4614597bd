#!/usr/bin/env python3
"""Writes a GoogleTest program in which kernels read and write captures of random types.

Compile it with gpuc, with the checkout's root on the include path, and link it with GoogleTest.
"""

from __future__ import annotations

import argparse
import random
from collections.abc import Callable
from pathlib import Path

from capture_types import Leaf, Place, Type, TypeMaker

# The functions of capture_checks.h. Cases take them in turn, first with constant indices and then
# with run-time ones; every fifth has a large array. So 70 cases hold every combination.
CHECKS = (
    "readByCopy",
    "readByReference",
    "readThroughThis",
    "readAsElements",
    "writeByReference",
    "writeThroughThis",
    "writeAsElements",
)


def in_loops(leaf: Leaf, statement: str) -> str:
    loops = "".join(f"for (unsigned {i} = 0; {i} < {n}; ++{i}) " for i, n in leaf.loops)
    return f"    {loops}{statement};\n"


def reader(name: str, leaves: list[Leaf]) -> str:
    body = "".join(
        in_loops(leaf, f'sink.put("{leaf.get}", static_cast<{leaf.scalar}>({leaf.get}))')
        for leaf in leaves
    )
    parameters = "const Type &object, auto &sink, [[maybe_unused]] unsigned shift"
    return f"  static void {name}({parameters}) {{\n{body}  }}\n"


def writer(name: str, leaves: list[Leaf]) -> str:
    body = "".join(
        in_loops(leaf, leaf.put.format(f"source.next<{leaf.scalar}>()")) for leaf in leaves
    )
    parameters = "Type &object, Source source, [[maybe_unused]] unsigned shift"
    return f"  static void {name}({parameters}) {{\n{body}  }}\n"


def case_struct(name: str, captured: Type, used: list[Leaf]) -> str:
    """The `Case` that capture_checks.h describes; its kernel touches the leaves in `used`."""
    everything = list(captured.leaves(Place("object", constant_indices=False)))
    functions = (
        reader("readAll", everything)
        + writer("writeAll", everything)
        + reader("read", used)
        + writer("write", used)
    )
    return f"struct {name} {{\n  using Type = {captured.name};\n{functions}}};"


def test_case(seed: int, number: int) -> str:
    """A case depends on no other, so --first and --count can single it out."""
    rng = random.Random(f"{seed}/{number}")
    maker = TypeMaker(rng)
    captured = maker.captured(large=number % 5 == 4)
    check = CHECKS[number % len(CHECKS)]
    used = list(captured.leaves(Place("object", number // len(CHECKS) % 2 == 0)))
    # A kernel that skips fields must still find the others, and must leave the skipped intact.
    if rng.random() < (0.5 if check.startswith("write") else 0.2):
        used = rng.sample(used, rng.randint(1, len(used)))
    name = f"Case{number}"
    return "\n".join(
        (
            f"namespace case{number} {{",
            *map(str, maker.structs),
            case_struct(name, captured, used),
            f"TEST(CapturesOfSeed{seed}, {name}_{check}) {{ {check}<{name}>(); }}",
            "}\n",
        )
    )


def natural(text: str) -> int:
    if int(text) < 0:
        raise argparse.ArgumentTypeError(f"{text} is negative")
    return int(text)


def write_cases(description: str, make_case: Callable[[int, int], str]) -> None:
    """Writes the cases that the command line asks for."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seed", type=natural, default=1)
    parser.add_argument("--count", type=natural, default=70, help="types, with one kernel each")
    parser.add_argument("--first", type=natural, default=0, help="the number of the first case")
    parser.add_argument("--output", "-o", type=Path, required=True)
    options = parser.parse_args()
    numbers = range(options.first, options.first + options.count)
    options.output.write_text(
        f"// Written by {parser.prog} --seed {options.seed}.\n"
        '#include "testsuite/generated/capture_checks.h"\n\n'
        '#pragma clang diagnostic ignored "-Wpacked-non-pod"\n\n'
        "// NOLINTBEGIN\nnamespace capturetest {\n\n"
        + "\n".join(make_case(options.seed, number) for number in numbers)
        + "\n}\n// NOLINTEND\n"
    )


if __name__ == "__main__":
    write_cases(__doc__, test_case)
