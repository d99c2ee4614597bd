"""Random launches of a kernel: its parameters, and its buffers' places, sizes and contents."""

from __future__ import annotations

import random
from dataclasses import dataclass, field
from itertools import accumulate

from safety_captures import BUFFERS, LAYOUTS, MOST_ROWS, TABLES
from safety_indices import GATHER_RANGE
from safety_kernels import LONGEST_SEGMENT, Kernel
from safety_numbers import Number

# `h` is a CapturedArray of safety_launch.h, and the mask is longer than any axis.
FIXED_SIZES = {"h": 48, "m": 512}
LONGEST_SHIFT = 4096
# As in safety_placement.h.
CAPACITY = 4096
ALLOCATORS = ("new[]", "new[] or null", "malloc", "calloc", "realloc", "aligned new")
# Rows that have allocations of their own lie so far apart in their table's slot.
ROW_DISTANCE = 256

ROWS = {table: [f"{table}[{j}]" for j in range(MOST_ROWS)] for table in TABLES}
# The runner's numbers for the buffers and the rows.
NUMBERS = {name: k for k, name in enumerate((*BUFFERS, *ROWS["g"], *ROWS["f"]))}


@dataclass
class Placement:
    """A buffer starts `shift` elements after `host` would, in the same allocation."""

    host: str
    shift: int = 0
    # If `fitted`, the runner adds the size that the kernel turns out to need.
    fitted: bool = False
    size: int = 0
    # The elements that a pointer has before it.
    lead: int = 0
    contents: list[int] = field(default_factory=list)

    def move(self, host: str, shift: int) -> None:
        self.host, self.shift = host, shift


def owner_of(name: str) -> str:
    """A row's table, or else the buffer itself."""
    return name.partition("[")[0]


@dataclass
class Launch:
    kernel: Kernel
    number: int
    values: list[int]
    placements: dict[str, Placement]
    gathered: list[int]
    allocator: str

    def ranges(self) -> list[tuple[int, int]]:
        values = self.values
        return [(x.lo.value(values), (x.lo + x.count).value(values)) for x in self.kernel.axes]

    def encode(self, slot: int) -> str:
        """The line that safety_runner.cpp reads."""
        kernel, words = self.kernel, [slot]
        for bounds in (self.ranges() + [(0, 1)] * 2)[:3]:
            words += bounds
        words += [len(self.values), *self.values, *self.gathered, ALLOCATORS.index(self.allocator)]
        words += [*(LAYOUTS.index(kernel.forms[table]) for table in TABLES), len(self.placements)]
        for name, place in self.placements.items():
            owner, home = owner_of(name), owner_of(place.host)
            shift = place.shift
            if home != place.host:
                shift += ROW_DISTANCE * ROWS[home].index(place.host)
            words += [NUMBERS[name], NUMBERS[place.host], NUMBERS[home], shift, place.lead]
            words += [place.size, place.fitted, owner in kernel.written]
            words += [kernel.forms[owner].is_pointer, len(place.contents), *place.contents]
        return " ".join(str(int(word)) for word in words) + "\n"

    def fits(self) -> bool:
        """Whether the runner has room for its buffers."""
        return all(place.size <= CAPACITY for place in self.placements.values())

    def describe(self, sizes: list[int]) -> str:
        axes = zip(self.kernel.axes, self.ranges())
        parts = [f"{x.text} in [{lo}, {hi})" for x, (lo, hi) in axes]
        parts += [f"p{k} = {value}" for k, value in enumerate(self.values)]
        for name, place in self.placements.items():
            owner = owner_of(name)
            if owner != name and ROWS[owner].index(name) >= sizes[NUMBERS[owner]]:
                continue
            text = f"{name}: {sizes[NUMBERS[name]]} {'rows' if name in TABLES else 'elements'}"
            text += f" after {place.lead}" if place.lead else ""
            text += f" at {place.host} + {place.shift}" if place.host != name else ""
            parts.append(text + (f" that repeat {place.contents[:20]}" if place.contents else ""))
        if "t" in self.kernel.words():
            parts.append(f"t = {self.gathered}")
        if self.kernel.has_pointers():
            parts.append(f"allocated by {self.allocator}")
        return ", ".join(parts)


class LaunchMaker:
    def __init__(self, seed: int, kernel: Kernel, number: int) -> None:
        self.rng = rng = random.Random(f"{seed}/{kernel.number}/{number}")
        self.kernel = kernel
        self.number = number
        self.values = kernel.parameters.draw(rng, mistakes=rng.choice((0, 0, 0, 1, 1, 1, 1, 2)))
        self.placements: dict[str, Placement] = {}

    def make(self) -> Launch:
        names = self.kernel.buffers()
        for name in names:
            self.placements[name] = self.place(name)
        fitted = [place for place in self.placements.values() if place.fitted]
        if fitted and self.chance(0.15):
            self.rng.choice(fitted).size = -1
        if self.kernel.may_overlap:
            self.overlap([name for name in "abc" if name in names])
        for table in TABLES:
            if table in names:
                self.place_rows(table)

        gathered = self.gathered()
        lists = {
            "idx": gathered,
            "perm": self.permutation(),
            "starts": self.starts(),
            "tally": [self.rng.choice((0, 0, 0, 2))],
        }
        for name in lists.keys() & names:
            self.placements[name].contents = lists[name]
        if {"perm", "a"}.issubset(names) and self.kernel.confines_list and self.chance(0.25):
            self.placements["perm"].move("a", self.rng.choice((0, self.end("a"))))
        allocator = self.rng.choice(ALLOCATORS)
        return Launch(self.kernel, self.number, self.values, self.placements, gathered, allocator)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def value(self, number: Number | None, otherwise: int) -> int:
        return min(max(number.value(self.values), 0), LONGEST_SHIFT) if number else otherwise

    def end(self, name: str) -> int:
        """The first element that no write is meant to reach."""
        return self.value(self.kernel.ends.get(name), 2)

    def fitted(self, name: str) -> Placement:
        return Placement(name, fitted=True, size=self.rng.choice((0, 0, 0, 0, 1, 9)))

    def place(self, name: str) -> Placement:
        if name == "cells":
            return Placement(name, size=self.kernel.ends[name].value(self.values))
        if name in FIXED_SIZES:
            return Placement(name, size=FIXED_SIZES[name])
        place = self.fitted(name)
        if name in ("a", "b", "c", "r") and self.kernel.forms[name].is_pointer:
            reach = -self.kernel.origin if name != "r" else 0
            place.lead = max(reach + self.rng.choice((0,) * 16 + (1, 1, 6, -1)), 0)
        return place

    def overlap(self, names: list[str]) -> None:
        """Makes aliases of the first buffer, or slices of one pool."""
        if len(names) < 2 or self.chance(0.6):
            return
        first, *others = names
        if self.chance(0.3):
            shift = 0
            for before, name in zip(names, others):
                length = self.end(before) if before in self.kernel.written else 64
                shift += length - self.kernel.origin + self.rng.choice((0, 0, 0, 3, -1))
                self.placements[name].move(first, min(shift, LONGEST_SHIFT))
            return
        end = self.end(first) - self.kernel.origin
        for name in self.rng.sample(others, self.rng.randint(1, len(others))):
            self.placements[name].move(first, self.rng.choice((0, 0, 0, 1, -1, 2, end - 1, end)))

    def place_rows(self, table: str) -> None:
        rows = [self.fitted(name) for name in ROWS[table]]
        self.placements.update(zip(ROWS[table], rows))
        if self.chance(0.1):
            self.rng.choice(rows[:3]).size = -1
        if not self.kernel.forms[table].is_pointer:
            return
        if self.chance(0.4):
            pitch = min(self.value(self.kernel.ends.get(table), 8), ROW_DISTANCE // 2)
            pitch = max(pitch + self.rng.choice((0, 0, 0, 2, -1)), 0)
            order = list(range(MOST_ROWS))
            if self.chance(0.3):
                order[:4] = self.rng.sample(order[:4], 4)
            for row, position in zip(rows, order):
                row.move(ROWS[table][0], position * pitch)
        if self.chance(0.15):
            row, twin = self.rng.sample(rows[:4], 2)
            row.move(twin.host, twin.shift + self.rng.choice((0, 0, 1)))
        elif self.chance(0.1) and "a" in self.placements:
            self.rng.choice(rows[:3]).move("a", self.rng.choice((0, self.end("a"))))
        elif table == "f" and "g" in self.placements and self.kernel.forms["g"].is_pointer:
            if self.chance(0.3):
                for row, name in zip(rows, ROWS["g"]):
                    row.move(self.placements[name].host, self.placements[name].shift)

    def gathered(self) -> list[int]:
        values = self.rng.sample(range(GATHER_RANGE), GATHER_RANGE)
        if self.chance(0.2):
            values[self.rng.randrange(3)] = self.rng.choice((-1, values[3], values[0]))
        return sorted(values) if self.chance(0.2) else values

    def permutation(self) -> list[int]:
        """One of its values may be a duplicate, or just outside its range."""
        axis = self.kernel.permuted
        count = max(self.value(axis.count if axis else None, 1), 1)
        values = self.rng.sample(range(count), count) if self.chance(0.8) else list(range(count))
        if self.chance(0.25):
            wrong = self.rng.choice((*self.rng.choices(values, k=4), -1, count))
            values[self.rng.randrange(count)] = wrong
        return values

    def starts(self) -> list[int]:
        """The offsets of segments, of which one may reach back into those before it."""
        count = max((self.value(each, 0) for each in self.kernel.segment_counts), default=0)
        lengths = [self.rng.randint(0, LONGEST_SEGMENT) for _ in range(count)]
        values = list(accumulate(lengths, initial=0))
        if self.chance(0.25):
            values[self.rng.randrange(count + 1)] += self.rng.choice((-4, -2, -1, 2, 4))
        return values
