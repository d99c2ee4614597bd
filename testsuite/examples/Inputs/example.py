"""Runs an example and compares what it prints."""

import math
import os
import subprocess
import sys


def run(*command: object) -> dict[str, str]:
    """The 'name: value' lines of a run on the device that GPUC_DEVICE names."""
    words = [str(word) for word in command]
    output = subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout
    results = dict(line.split(": ", 1) for line in output.splitlines())
    device = os.environ["GPUC_DEVICE"]
    expect(results["device"].split(":")[0] == device, f"{results['device']} is {device}")
    return results


def expect(holds: bool, claim: str) -> None:
    if not holds:
        sys.exit(f"not true: {claim}")


def expect_close(what: str, found: str | float, wanted: float, tolerance: float) -> None:
    close = math.isclose(float(found), wanted, rel_tol=tolerance)
    expect(close, f"{what} is {found}, within a relative {tolerance} of {wanted}")
