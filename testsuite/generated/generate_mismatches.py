#!/usr/bin/env python3
"""Writes kernels that capture random types, each with a layout that differs on a GPU.

The file holds FileCheck patterns for gpuc's errors: one a kernel, with the field and both layouts.
"""

from __future__ import annotations

import random

from capture_types import Place, Struct, TypeMaker
from generate_captures import CHECKS, case_struct, write_cases

LAYOUT = "'.*', (size [0-9]+, alignment [0-9]+, offset [0-9]+|[0-9]+ bits at bit [0-9]+)"
TWO_LAYOUTS = f"has two layouts: on the host {LAYOUT}; on a GPU {LAYOUT}"


def plant(rng: random.Random, struct: Struct, name: str) -> str:
    """Adds a member that differs on a GPU, and returns what the error says about it."""
    position = rng.choice(struct.fields)
    on_host, on_gpu, error = rng.choice(
        (
            ("", f"short {name};", f"exists on a GPU [(]{LAYOUT}[)], but not on the host"),
            (f"short {name};", "", f"exists on the host [(]{LAYOUT}[)], but not on a GPU"),
            (f"int {name};", f"float {name};", TWO_LAYOUTS),
            (f"char {name}[3];", f"char {name}[4];", TWO_LAYOUTS),
            (f"int {name} : 5;", f"int {name} : 6;", TWO_LAYOUTS),
            (f"char {name};", f"alignas(2) char {name};", TWO_LAYOUTS),
        )
    )
    lines = ["#ifdef __GPUC_DEVICE__", on_gpu, "#else", on_host, "#endif"]
    if "alignas" in on_gpu:
        # From an odd offset, the alignment is sure to move the field.
        lines.insert(0, f"alignas(2) char before_{name};")
        struct.pack = None
    struct.members[position:position] = filter(None, lines)
    return error


def test_case(seed: int, number: int) -> str:
    rng = random.Random(f"{seed}/{number}")
    maker = TypeMaker(rng)
    captured = maker.struct(2)
    changed = rng.choice(maker.structs)
    said = plant(rng, changed, "planted")
    # The error may name the planted member, or one that it has moved.
    owner = f"of 'capturetest::case{number}::{changed.name}'"
    error = f"('planted' {owner} {said}|'f[0-9]+' {owner} {TWO_LAYOUTS})"
    used = list(captured.leaves(Place("object", constant_indices=rng.random() < 0.5)))
    return "\n".join(
        (
            f"namespace case{number} {{",
            "// CHECK-DAG: error: the field {{" + error + "}}",
            *map(str, maker.structs),
            case_struct("Case", captured, used),
            f"void run() {{ {CHECKS[number % len(CHECKS)]}<Case>(); }}",
            "}\n",
        )
    )


if __name__ == "__main__":
    write_cases(__doc__, test_case)
