"""Solves the slab of examples/shield.cpp by discrete ordinates, and compares the program with that."""

import math
import re
import subprocess
import sys

ALBEDO, CELLS, ANGLES = 0.9, 100, 100


def solve() -> dict[str, float]:
    width = 1 / CELLS
    direct = [(math.exp(-k * width) - math.exp(-(k + 1) * width)) / width for k in range(CELLS)]
    collisions = direct
    leaving = [0.0, 0.0]
    for _ in range(30):
        sources = [ALBEDO * each / 2 for each in collisions]
        collisions = list(direct)
        leaving = [0.0, 0.0]
        for angle in range(ANGLES):
            cosine = (angle + 0.5) / ANGLES
            passing = math.exp(-width / cosine)
            for side, cells in enumerate((range(CELLS - 1, -1, -1), range(CELLS))):
                flux = 0.0
                for k in cells:
                    after = flux * passing + sources[k] * (1 - passing)
                    collisions[k] += (sources[k] + (flux - after) * cosine / width) / ANGLES
                    flux = after
                leaving[side] += flux * cosine / ANGLES
    return {"reflected": leaving[0], "transmitted": leaving[1] + 1 / math.e, "uncollided": 1 / math.e}


def main() -> None:
    printed = subprocess.run([sys.argv[1], "1000"], capture_output=True, text=True, check=True).stdout
    for name, wanted in solve().items():
        found = re.search(rf"{name}: (\S+) \+- (\S+)", printed)
        if not found or abs(float(found[1]) - wanted) > 4 * float(found[2]):
            sys.exit(f"{name} should be {wanted:.6f}:\n{printed}")


main()
