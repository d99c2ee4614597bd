"""Writes a batch of kernels as C++, once for gpuc and once for the oracle."""

from __future__ import annotations

import re
from collections.abc import Collection

from safety_kernels import Kernel

# The line of a batch's first kernel. The others follow, one a line.
FIRST_LINE = 3

# The stand-ins of safety_oracle.h.
TRACED = {
    "gpuc::view": "View",
    "gpuc::range": "Range",
    "gpuc::column_major": "ColumnMajor{}",
    "std::atomic_ref<int>": "AtomicRef",
    ", std::memory_order_relaxed": "",
    "std::memcpy": "moveBytes",
    "std::memmove": "moveBytes",
    "std::memset": "setBytes",
    "std::copy": "copyElements",
    "std::fill": "fillElements",
    "std::data": "startOf",
    "std::span": "Slice",
    "gpuc::all": "All{}",
    "gpuc::atomic_add": "atomicAdd",
    "std::to_address": "Pointer",
    ".values": "",
}


def launch_text(kernel: Kernel) -> str:
    axes = kernel.axes
    ranges = [f"gpuc::range{{{x.lo}, {x.lo + x.count}}}" for x in axes]
    if len(axes) > 1:
        space = f"gpuc::grid{{{', '.join(ranges)}}}"
    else:
        space = str(axes[0].count) if axes[0].lo.constant == 0 else ranges[0]
    indices = ", ".join(f"{kernel.index_type} {x.text}" for x in axes)
    call = f"gpuc::parallel_for({space}, [{kernel.capture}]({indices}) {{ {kernel.body} }});"
    return kernel.setup + call


def _locals(kernel: Kernel) -> str:
    table = "auto t = copyOf(in.table); " if "t" in kernel.words() else ""
    fenced = "auto fenced = fencedTable; " if "fenced" in kernel.words() else ""
    return kernel.parameters.declarations(kernel.has_statics) + table + fenced


def captures_text(kernel: Kernel) -> str:
    forms = kernel.forms
    return "".join(forms[name].declaration.replace("@", name) + " " for name in kernel.buffers())


def _launcher(kernel: Kernel) -> str:
    head = f"static void kernel{kernel.number}(const Inputs &in, const Spans &on)"
    return f"{head} {{ {_locals(kernel)}{captures_text(kernel)}{launch_text(kernel)} }}"


def _oracle(kernel: Kernel) -> str:
    body = kernel.setup + kernel.body
    for real, traced in TRACED.items():
        body = body.replace(real, traced)
    body = re.sub(r"= (0x\w+);", r"= Literal{\1};", body)
    axes = enumerate(kernel.axes)
    indices = "".join(f"{kernel.index_type} {x.text} = item[{d}]; " for d, x in axes)
    head = f"static void kernel{kernel.number}(const Inputs &in, const std::int64_t *item)"
    return f"{head} {{ {_locals(kernel)}{indices}{body} }}"


def _source(header: str, namespace: str, lines: list[str], table: str) -> str:
    head = f'#include "testsuite/generated/{header}"\nnamespace {namespace} {{\n'
    return head + "\n".join(lines) + f"\n{table}\n}}\n"


def kernel_source(kernels: list[Kernel], refused: Collection[int] = ()) -> str:
    """A refused kernel leaves an empty line, so that the others keep theirs."""
    lines = ["" if k.number in refused else _launcher(k) for k in kernels]
    names = ", ".join("nullptr" if k.number in refused else f"kernel{k.number}" for k in kernels)
    table = f"const Launcher launchers[] = {{{names}}};"
    return _source("safety_kernel.h", "safetytest", lines, table)


def oracle_source(kernels: list[Kernel]) -> str:
    table = f"const Item items[] = {{{', '.join(f'kernel{k.number}' for k in kernels)}}};"
    return _source("safety_oracle.h", "safetytest::oracle", [_oracle(k) for k in kernels], table)
