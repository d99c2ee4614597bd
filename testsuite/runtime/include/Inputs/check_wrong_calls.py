"""Usage: check_wrong_calls.py SOURCE COMPILER...

A line of the source that ends in '// error: TEXT' must cause exactly one error, whose message holds
the text, and whose location or notes name that line. No other line may cause any.
"""

import re
import subprocess
import sys
from pathlib import Path


def main() -> None:
    source, *compiler = sys.argv[1:]
    lines = Path(source).read_text(encoding="utf-8").splitlines()
    expected = {
        number: line.partition("// error: ")[2] for number, line in enumerate(lines, 1) if "// error: " in line
    }
    options = ["-fsyntax-only", "-ferror-limit=0", "-fno-caret-diagnostics"]
    output = subprocess.run([*compiler, *options, source], capture_output=True, text=True, check=False).stderr

    faults = []
    found: dict[int, list[str]] = {number: [] for number in expected}
    for error in re.split(r"^(?=\S+ (?:fatal )?error: )", output, flags=re.MULTILINE)[1:]:
        places = map(int, re.findall(rf"^{re.escape(source)}:(\d+):", error, re.MULTILINE))
        number = next((each for each in places if each in expected), None)
        if number is None:
            faults.append(f"no wrong call explains this:\n{error}")
        else:
            found[number].append(error.splitlines()[0])
    for number, text in expected.items():
        if len(found[number]) != 1 or text not in found[number][0]:
            faults.append("\n  ".join([f"{source}:{number}: {lines[number - 1].strip()}", *found[number]]))
    if faults:
        sys.exit("\n".join(faults))
    print(f"{len(expected)} wrong calls give one error each")


main()
