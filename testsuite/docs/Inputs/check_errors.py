"""Usage: check_errors.py PAGE WORK_DIR COMPILER...

Under each heading of the page, the first example must give the messages that follow it, and every
later one must compile and run. A message that starts with 'error:' is the compiler's.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

HEADERS = ["gpuc/gpuc.hpp", "algorithm", "cstdio", "numeric", "span", "vector"]


def blocks_of(text: str) -> list[tuple[str, str]]:
    return re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def program_of(variables: str, examples: list[str]) -> str:
    """Its argument is the number of the example to run."""
    text = "".join(f"#include <{header}>\n" for header in HEADERS)
    text += "int main(int, char **argv) try {\n"
    for number, example in enumerate(examples):
        text += f"if (std::atoi(argv[1]) == {number}) {{\n{variables}{example}}}\n"
    return text + '} catch (const gpuc::error &e) { std::fprintf(stderr, "%s\\n", e.what()); return 1; }\n'


def expect(title: str, command: list[str], messages: str) -> None:
    """Without messages, the command must succeed in silence."""
    environment = {**os.environ, "GPUC_DEVICE": "cpu-isolated"}
    result = subprocess.run(command, capture_output=True, text=True, check=False, env=environment)
    patterns = [".*".join(map(re.escape, line.split("…"))) for line in messages.splitlines()]
    if patterns:
        is_right = result.returncode == 1 and all(re.search(each, result.stderr) for each in patterns)
    else:
        is_right = result.returncode == 0 and not result.stderr
    if not is_right:
        sys.exit(f"{title}: expected\n{messages or 'success'}\ngot status {result.returncode}:\n{result.stderr}")


def main() -> None:
    page, work, *compiler = sys.argv[1:]
    source = Path(work) / "example.cpp"
    program = str(Path(work) / "example")
    introduction, *entries = Path(page).read_text(encoding="utf-8").split("\n### ")
    variables = blocks_of(introduction)[0][1]

    runs: list[tuple[str, str, str]] = []
    for entry in entries:
        title = entry.splitlines()[0]
        (_, wrong), (kind, messages), *fixes = blocks_of(entry)
        if kind != "text" or not fixes:
            sys.exit(f"{title}: expected an example, its messages and a fix")
        if messages.startswith("error:"):
            source.write_text(program_of(variables, [wrong]), encoding="utf-8")
            expect(title, [*compiler, "-fsyntax-only", str(source)], messages)
        else:
            runs.append((title, wrong, messages))
        runs += [(f"{title}, fixed", fix, "") for _, fix in fixes]

    source.write_text(program_of(variables, [code for _, code, _ in runs]), encoding="utf-8")
    expect("the examples that run", [*compiler, "-fgpuc-check", str(source), "-o", program], "")
    for number, (title, _, messages) in enumerate(runs):
        expect(title, [program, str(number)], messages)
    print(f"{len(entries)} errors are as documented")


main()
