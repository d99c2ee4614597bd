"""Usage: check_transcripts.py PAGE WORK_DIR COMPILER...

Follows a page as its reader would. A block 'cpp title=NAME' is saved under that name. In a block
'console', a line that starts with '$ ' is run, and must print exactly the lines that follow it.
The command 'gpuc' stands for COMPILER.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path


def environment_with(compiler: list[str], work: Path) -> dict[str, str]:
    """Puts the compiler on the path, and chooses the CPU so that a card in the machine changes nothing."""
    wrapper = work / "bin" / "gpuc"
    wrapper.parent.mkdir()
    wrapper.write_text(f'#!/bin/sh\nexec {shlex.join(compiler)} "$@"\n', encoding="utf-8")
    wrapper.chmod(0o755)
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("GPUC_", "MAKE"))}
    return inherited | {"PATH": f"{wrapper.parent}{os.pathsep}{os.environ['PATH']}", "GPUC_DEVICE": "cpu"}


def check(command: str, shown: str, work: Path, environment: dict[str, str]) -> None:
    result = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        cwd=work,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    if result.returncode != 0 or result.stdout != shown:
        sys.exit(f"$ {command}\nThe page shows:\n{shown}With status {result.returncode}, it prints:\n{result.stdout}")


def main() -> None:
    page, folder, *compiler = sys.argv[1:]
    work = Path(folder).resolve()
    environment = environment_with(compiler, work)
    blocks = re.findall(r"^```(.*?)\n(.*?)^```$", Path(page).read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)

    programs: list[Path] = []
    for label, text in blocks:
        if label == "cpp":
            sys.exit(f"this program has no 'title=NAME', so nothing would test it:\n{text}")
        if label.startswith("cpp title="):
            programs.append(work / label.partition("=")[2])
            programs[-1].write_text(text, encoding="utf-8")
        elif label == "console":
            for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                command, _, shown = step.partition("\n")
                check(command, shown, work, environment)

    for program in programs:
        if not program.with_suffix("").exists():
            sys.exit(f"the page never builds {program.name}")
    print(f"programs that do what the page shows: {len(programs)}")


main()
