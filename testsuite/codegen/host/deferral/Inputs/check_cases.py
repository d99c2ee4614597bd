"""Runs each case of cases.h beside the serial build, and prints how many arrays it moves.

usage: check_cases.py SERIAL PROGRAM
"""

import json
import os
import subprocess
import sys
from pathlib import Path

ARRAY_BYTES = 128 * 128 * 8


def output(*command: str, **environment: str) -> str:
    return subprocess.run(
        command, stdout=subprocess.PIPE, text=True, check=True, env=os.environ | environment
    ).stdout


def main(serial: str, program: str) -> None:
    report = Path(program + ".json")
    for case in output(program).split():
        wanted = output(serial, case)
        if not wanted:
            sys.exit(f"{case} prints nothing")
        for device in ("cpu", "cpu-isolated"):
            found = output(program, case, GPUC_DEVICE=device, GPUC_REPORT=str(report))
            if found != wanted:
                sys.exit(f"{case} on {device} prints\n{found}and not\n{wanted}")
        counts = json.loads(report.read_text())
        moved = [counts[f"bytes_{way}_device"] / ARRAY_BYTES for way in ("to", "from")]
        print(f"{case}: {moved[0]:.1f} in, {moved[1]:.1f} out")


if __name__ == "__main__":
    main(*sys.argv[1:])
