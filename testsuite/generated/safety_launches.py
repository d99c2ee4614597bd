"""Random launches of a kernel: its parameters, and the places and sizes of its buffers."""

from __future__ import annotations

import random
from dataclasses import dataclass

from safety_indices import GATHER_RANGE
from safety_kernels import BUFFERS, Kernel

# `h` is a CapturedArray of safety_launch.h, and the mask is longer than any axis.
FIXED_SIZES = {"h": 48, "m": 512}
LONGEST_SHIFT = 4096
# As in safety_runner.cpp.
CAPACITY = 4096


@dataclass
class Placement:
    """A buffer starts `shift` elements after the start of `host`'s own memory."""

    host: str
    shift: int = 0
    # If `fitted`, the runner adds the size that the kernel turns out to need.
    fitted: bool = False
    size: int = 0


@dataclass
class Launch:
    kernel: Kernel
    number: int
    values: list[int]
    placements: dict[str, Placement]
    gathered: list[int]

    def ranges(self) -> list[tuple[int, int]]:
        values = self.values
        return [(x.lo.value(values), (x.lo + x.count).value(values)) for x in self.kernel.axes]

    def encode(self, slot: int) -> str:
        """The line that safety_runner.cpp reads."""
        words = [slot]
        for bounds in (self.ranges() + [(0, 1)] * 2)[:3]:
            words += bounds
        words += [len(self.values), *self.values, *self.gathered]
        for name in BUFFERS:
            place = self.placements.get(name, Placement(name))
            written = name in self.kernel.written
            words += [BUFFERS.index(place.host), place.shift, place.fitted, place.size, written]
        return " ".join(str(int(word)) for word in words) + "\n"

    def fits(self) -> bool:
        """Whether the runner has room for its buffers."""
        return all(place.size <= CAPACITY for place in self.placements.values())

    def describe(self, sizes: list[int]) -> str:
        axes = zip(self.kernel.axes, self.ranges())
        parts = [f"{x.text} in [{lo}, {hi})" for x, (lo, hi) in axes]
        parts += [f"p{k} = {value}" for k, value in enumerate(self.values)]
        for name, place in self.placements.items():
            where = "" if place.host == name else f" at {place.host} + {place.shift}"
            parts.append(f"{name}: {sizes[BUFFERS.index(name)]} elements{where}")
        if "idx" in self.placements or "t" in self.kernel.words():
            parts.append(f"idx and t repeat {self.gathered}")
        return ", ".join(parts)


def make_launch(seed: int, kernel: Kernel, number: int) -> Launch:
    rng = random.Random(f"{seed}/{kernel.number}/{number}")
    values = kernel.parameters.draw(rng, mistakes=rng.choice((0, 0, 0, 1, 1, 1, 1, 2)))

    placements = {}
    for name in kernel.buffers():
        if name == "cells":
            placements[name] = Placement(name, size=kernel.ends[name].value(values))
        elif name in FIXED_SIZES:
            placements[name] = Placement(name, size=FIXED_SIZES[name])
        else:
            placements[name] = Placement(name, fitted=True, size=rng.choice((0, 0, 0, 0, 1, 9)))
    fitted = [place for place in placements.values() if place.fitted]
    if fitted and rng.random() < 0.15:
        rng.choice(fitted).size = -1

    spans = [name for name in "abc" if name in placements]
    if kernel.may_overlap and len(spans) > 1 and rng.random() < 0.35:
        end = kernel.ends[spans[0]].value(values) if spans[0] in kernel.ends else 2
        end = min(max(end, 0), LONGEST_SHIFT)
        for name in rng.sample(spans[1:], rng.randint(1, len(spans) - 1)):
            placements[name].host = spans[0]
            placements[name].shift = rng.choice((0, 0, 0, 1, -1, 2, end - 1, end))

    gathered = rng.sample(range(GATHER_RANGE), GATHER_RANGE)
    if rng.random() < 0.2:
        gathered[rng.randrange(3)] = rng.choice((-1, gathered[3], gathered[0]))
    if rng.random() < 0.2:
        gathered.sort()
    return Launch(kernel, number, values, placements, gathered)
