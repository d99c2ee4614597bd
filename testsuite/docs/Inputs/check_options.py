"""Usage: check_options.py CHECKOUT HELP_FILE

Compares the options and variables that have an entry of their own in gpuc's --help, in its man page
and in docs/command-line.md. A mention within another entry's text does not count.
"""

import re
import sys
from pathlib import Path

# These options are Clang's own, so a list may explain them or leave them to Clang's manual.
CLANG_OPTIONS = {"-g", "-o"}


def names_in(entries: list[str]) -> set[str]:
    pattern = r"(?<![\w-])-[-#A-Za-z]+|\b[A-Z]+_[A-Z_]+\b"
    return set(re.findall(pattern, " ".join(entries))) - CLANG_OPTIONS


def in_help(text: str) -> set[str]:
    """An entry is indented by two spaces, and two more end its names."""
    return names_in(re.findall(r"^  (\S.*?)(?:  |$)", text, re.MULTILINE))


def in_man_page(text: str) -> set[str]:
    return names_in(re.findall(r"^\.TP\n(.*)", text.replace("\\-", "-"), re.MULTILINE))


def in_manual(text: str) -> set[str]:
    tables = re.findall(r"^\| (?:Option|Variable) \|.*\n((?:\|.*\n)+)", text, re.MULTILINE)
    return names_in(re.findall(r"^\| (.*?) \|", "".join(tables), re.MULTILINE))


def in_runtime(folder: Path) -> set[str]:
    """The runtime reads some variables through helpers, so any string that is such a name counts."""
    sources = [path for path in folder.rglob("*") if path.suffix in (".cpp", ".h", ".hpp")]
    return {name for path in sources for name in re.findall(r'"(GPUC_[A-Z_]+)"', path.read_text(encoding="utf-8"))}


def main() -> None:
    root, help_file = map(Path, sys.argv[1:])
    lists = {
        "--help": in_help(help_file.read_text(encoding="utf-8")),
        "docs/gpuc.1": in_man_page((root / "docs/gpuc.1").read_text(encoding="utf-8")),
        "docs/command-line.md": in_manual((root / "docs/command-line.md").read_text(encoding="utf-8")),
    }
    read = in_runtime(root / "runtime")
    wanted = read.union(*lists.values())
    faults = [f"{place} lacks {name}" for place, names in lists.items() for name in sorted(wanted - names)]
    faults += [f"the runtime does not read {name}" for name in sorted(wanted - read) if name.startswith("GPUC_")]
    if faults:
        sys.exit("\n".join(faults))
    print(f"{len(wanted)} options and variables are listed alike")


main()
