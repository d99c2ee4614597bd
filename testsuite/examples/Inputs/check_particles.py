"""Compares the particles example with a simulation that looks at all pairs."""

import math
import sys
from collections import Counter

from example import expect, expect_close, run

PER_SIDE, STEPS, DT, STIFFNESS = 7, 120, 0.005, 100
SIDE = PER_SIDE + 2


def wrapped(distance: complex) -> complex:
    return complex(math.remainder(distance.real, SIDE), math.remainder(distance.imag, SIDE))


def contacts(own: complex, places: list[complex]) -> list[complex]:
    return [gap for gap in (wrapped(own - other) for other in places) if 0 < abs(gap) < 1]


def forces(places: list[complex]) -> list[complex]:
    return [
        sum((STIFFNESS * (1 / abs(gap) - 1) * gap for gap in contacts(own, places)), 0j)
        for own in places
    ]


def main() -> None:
    count = PER_SIDE**2
    places = [SIDE / PER_SIDE * complex(i % PER_SIDE + 0.5, i // PER_SIDE + 0.5) for i in range(count)]
    speeds = [complex(math.sin(i * i), math.cos(3 * i * i)) for i in range(count)]
    pushes = forces(places)
    for _ in range(STEPS):
        speeds = [speed + DT / 2 * push for speed, push in zip(speeds, pushes)]
        places = [place + DT * speed for place, speed in zip(places, speeds)]
        pushes = forces(places)
        speeds = [speed + DT / 2 * push for speed, push in zip(speeds, pushes)]

    depths = [1 - abs(gap) for own in places for gap in contacts(own, places)]
    expect(len(depths) > 0, "some discs touch")
    energy = sum(abs(speed) ** 2 / 2 for speed in speeds) + STIFFNESS / 4 * sum(d * d for d in depths)
    fastest = max(range(count), key=lambda i: abs(speeds[i]))
    cells = Counter((place.real % SIDE // 1, place.imag % SIDE // 1) for place in places)

    found = run(sys.argv[1], PER_SIDE, STEPS)
    expect_close("the energy", found["final energy"], energy, 1e-8)
    expect_close("the energy", found["final energy"], float(found["initial energy"]), 1e-3)
    expect_close("the momentum", found["final momentum"], float(found["initial momentum"]), 1e-8)
    name, speed = found["final fastest"].split(" at ")
    expect(int(name) == fastest, f"particle {name} is the fastest")
    expect_close("its speed", speed, abs(speeds[fastest]), 1e-7)
    crowded = sum(members > 1 for members in cells.values())
    expect(int(found["final crowded cells"]) == crowded, f"{crowded} cells are crowded")


main()
