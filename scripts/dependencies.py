#!/usr/bin/env python3
"""Checks the product's includes against the table of dependencies below.

It also refuses a cycle of includes between modules, and a folder with too many modules. A module is
the header and the source file of one name. scripts/lint runs this on the whole checkout.
"""

import argparse
import os
import re
import sys
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path


def layers(*parts: str, on: list[str]) -> dict[str, list[str]]:
    """Returns rows in which each part may use those before it, and all of `on`."""
    return {part: [*on, *parts[:index]] for index, part in enumerate(parts)}


# A kernel's passes know their target only through codegen/ir/target.h.
KERNEL_BASE = ["codegen/ir/", "codegen/devicelib/", "solver/"]
KERNEL_STAGES = ["codegen/normalise/", "codegen/analysis/", "codegen/lowering/"]
BESIDE_STAGES = ["codegen/teams/", "codegen/tuning/", "codegen/targets/", "codegen/link/"]
CODEGEN = [*KERNEL_BASE, *KERNEL_STAGES, *BESIDE_STAGES, "codegen/host/", "bundler/"]
FRONTEND = ["frontend/support/", "frontend/library/", "frontend/openmp/", "frontend/kernels/"]

# Each part, and the parts that it may use besides itself and abi/. "folder/" stands for a folder
# with all that lies below it, and "folder/*" for only the files directly in it.
MAY_USE: dict[str, list[str]] = {
    "abi/": [],
    "solver/": [],
    "bundler/": [],
    **layers(*FRONTEND, "frontend/*", on=[]),
    "codegen/ir/": [],
    "codegen/targets/": ["codegen/ir/"],
    "codegen/devicelib/": ["codegen/ir/"],
    "codegen/link/": ["codegen/ir/"],
    **layers(*KERNEL_STAGES, on=KERNEL_BASE),
    "codegen/teams/": [*KERNEL_BASE, *KERNEL_STAGES],
    "codegen/tuning/": [*KERNEL_BASE, *KERNEL_STAGES],
    "codegen/host/": ["codegen/ir/", "bundler/"],
    "codegen/*": CODEGEN,
    "tools/": [*CODEGEN, "codegen/*"],
    "runtime/include/": [],
    **layers(
        "runtime/support/",
        "runtime/allocations/",
        "runtime/devices/",
        "runtime/profile/",
        "runtime/streams/",
        "runtime/memory/",
        "runtime/launch/",
        "runtime/host/",
        "runtime/*",
        on=["runtime/include/", "solver/", "bundler/"],
    ),
    # --doctor and --offload-arch=native look for cards with the runtime's back ends.
    "driver/": [*FRONTEND, "frontend/*", *CODEGEN, "codegen/*", "runtime/devices/"],
}
MOST_MODULES = 20

INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')


@dataclass(frozen=True)
class Include:
    """An include of one of the checkout's files. Both paths start at the checkout's root."""

    file: Path
    line: int
    header: Path

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"


def module_of(file: Path) -> Path:
    return file.with_suffix("")


def part_of(file: Path) -> str | None:
    names = [f"{file.parent}/*", *(f"{folder}/" for folder in file.parents)]
    return next((name for name in names if name in MAY_USE), None)


def find_sources() -> list[Path]:
    folders = {Path(part).parts[0] for part in MAY_USE}
    files = (file for folder in folders for file in Path(folder).rglob("*"))
    return sorted(file for file in files if file.suffix in (".cpp", ".h", ".hpp", ".def", ".inc"))


def read_includes(file: Path) -> Iterator[Include]:
    """Looks for each header where the compiler does, and leaves out those of other projects."""
    for line, text in enumerate(file.read_text(encoding="utf-8").splitlines(), start=1):
        if match := INCLUDE.match(text):
            beside = [file.parent] if match[1] == '"' else []
            paths = (folder / match[2] for folder in (*beside, Path(), Path("runtime/include")))
            if header := next((path for path in paths if path.is_file()), None):
                yield Include(file, line, Path(os.path.normpath(header)))


def check_folders(sources: list[Path]) -> Iterator[str]:
    folders: dict[Path, list[Path]] = defaultdict(list)
    for file in sources:
        folders[file.parent].append(file)
    for folder, files in folders.items():
        if not part_of(files[0]):
            yield f"{files[0]}:1: error: {folder}/ has no row in the table of dependencies"
        if (count := len({module_of(file) for file in files})) > MOST_MODULES:
            yield (
                f"{files[0]}:1: error: {folder}/ holds {count} modules, and the limit is "
                f"{MOST_MODULES}; move those that share a job into a folder of their own"
            )


def check_directions(includes: list[Include]) -> Iterator[str]:
    for include in includes:
        if part := part_of(include.file):
            allowed = sorted({"abi/", part, *MAY_USE[part]})
            if part_of(include.header) not in allowed:
                yield (
                    f"{include.place}: error: {part} may not include {include.header}; "
                    f"it may use {', '.join(allowed)}"
                )


def shortest_cycle(start: Path, uses: dict[Path, list[Include]]) -> list[Include]:
    """Returns the fewest includes that lead from a module back to it, or none."""
    routes: dict[Path, list[Include]] = {start: []}
    pending = deque([start])
    while pending:
        module = pending.popleft()
        for include in uses.get(module, []):
            used, route = module_of(include.header), [*routes[module], include]
            if used == start:
                return route
            if used not in routes:
                routes[used] = route
                pending.append(used)
    return []


def check_cycles(includes: list[Include]) -> Iterator[str]:
    uses: dict[Path, list[Include]] = defaultdict(list)
    for include in includes:
        if module_of(include.file) != module_of(include.header):
            uses[module_of(include.file)].append(include)
    reported: set[Path] = set()
    for module in uses:
        if module not in reported and (cycle := shortest_cycle(module, uses)):
            modules = [module_of(include.file) for include in cycle]
            reported.update(modules)
            chain = " -> ".join(map(str, [*modules, module]))
            notes = (f"\n{include.place}: note: includes {include.header}" for include in cycle)
            yield f"{cycle[0].place}: error: modules include each other: {chain}{''.join(notes)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="the root of the checkout")
    root = parser.parse_args().root
    if not root.is_dir():
        parser.error(f"{root} is not a folder")
    os.chdir(root)
    sources = find_sources()
    if not sources:
        parser.error(f"{root} holds none of the product's sources")

    includes = [include for file in sources for include in read_includes(file)]
    errors = [*check_folders(sources), *check_directions(includes), *check_cycles(includes)]
    for error in errors:
        print(error)
    sys.exit(1 if errors else 0)


if __name__ == "__main__":
    main()
