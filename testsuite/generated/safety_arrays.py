"""Random uses of arrays that are bounded by their types: locals, tables, members and spans.

Each piece only changes the hash `s`. The types and tables are those of safety_arrays.h.
"""

from __future__ import annotations

import random
from dataclasses import dataclass

from safety_indices import GATHER_RANGE, Axis, IndexMaker
from safety_numbers import Parameters, number


@dataclass(frozen=True)
class Array:
    text: str
    extents: tuple[int, ...]


TABLES = (
    Array("primes", (8,)),
    Array("squares", (3, 4)),
    Array("weights", (5,)),
    Array("nestedWeights", (2, 3)),
    Array("fencedTable.inner", (4,)),
    # These are captures.
    Array("t", (8,)),
    Array("fenced.inner", (4,)),
)


class ArrayMaker(IndexMaker):
    def __init__(self, rng: random.Random, parameters: Parameters, pitch_type: str) -> None:
        super().__init__(rng, parameters, pitch_type)
        self.names = 0

    def name(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    @staticmethod
    def load(element: str) -> str:
        return f"s = s * 5 + unsigned({element});"

    def limit(self, size: int) -> str:
        """A number that is meant to be `size`. As a constant, it is seldom one too large."""
        if self.chance(0.5):
            return str(size + self.chance(0.04))
        return str(self.parameters.tied(number(size), least=1))

    def within(self, size: int, axes: list[Axis]) -> str:
        """An index that is meant to lie below `size`."""
        x = self.rng.choice(axes).from_zero() if axes else "(s >> 3 & 15)"
        kind = self.rng.randrange(9)
        if kind == 0:
            return str(self.rng.randrange(size))
        if kind == 1:
            return str(self.parameters.free(range(size)))
        if kind == 2:
            return f"s % {self.limit(size)}"
        if kind == 3:
            return f"std::min(int({x}), {self.limit(size)} - 1)"
        if kind == 4:
            datum = f"t[{x} & 7]"
            return datum if size >= GATHER_RANGE else f"{datum} % {self.limit(size)}"
        if kind == 5:
            return f"{self.limit(size)} - 1 - {x} % {size}"
        return x if kind == 6 and size > 3 else f"{x} % {self.limit(size)}"

    def subscript(self, array: Array, indices: list[str], axes: list[Axis]) -> str:
        row = array.text + "".join(f"[{index}]" for index in indices[:-1])
        kind = self.rng.randrange(10)
        if kind == 0:
            return f"*(std::data({row}) + ({indices[-1]}))"
        if kind == 1:
            return f"outOfLine(std::data({row}), {indices[-1]})"
        if kind == 2:
            size = array.extents[-1]
            first = self.rng.randrange(size)
            count = self.rng.randint(1, size - first)
            span = f"std::span(std::data({row}) + {first}, {self.limit(count)})"
            return f"{span}[{self.within(count, axes)}]"
        return f"{row}[{indices[-1]}]"

    def any_element(self, array: Array, axes: list[Axis]) -> str:
        return self.subscript(array, [self.within(size, axes) for size in array.extents], axes)

    def sweep(self, array: Array, statement: str, axes: list[Axis]) -> str:
        """Loops over all the elements, or nearly all. In `statement`, @ is the element."""
        counters = [self.name("e") for _ in array.extents]
        text = statement.replace("@", self.subscript(array, counters, axes))
        for k, size in reversed(list(zip(counters, array.extents))):
            end = self.limit(size)
            text = self.rng.choices(
                (
                    f"for (int {k} = 0; {k} < {end}; ++{k}) {text}",
                    f"for (int {k} = {end}; {k}-- > 0;) {text}",
                    f"for (int {k} = 1; {k} < {end}; ++{k}) {text}",
                    f"for (int {k} = 0; {k} < {end}; {k} += 2) {text}",
                    f"for (int {k} = 0; {k} < {end}; ++{k}) if (s >> ({k} & 31) & 3) {text}",
                ),
                (8, 3, 1, 1, 1),
            )[0]
        return text

    def read_of(self, array: Array, axes: list[Axis]) -> str:
        if self.chance(0.3):
            return self.sweep(array, self.load("@"), axes)
        return self.load(self.any_element(array, axes))

    def table_read(self, axes: list[Axis]) -> str:
        return self.read_of(self.rng.choice(TABLES), axes)

    def local_array(self, axes: list[Axis]) -> str:
        """It has no initialiser, so that what is not written must read as zero."""
        name = self.name("w")
        rows, size = self.rng.randint(2, 4), self.rng.choice((2, 3, 5, 8, 13, 40))
        kind, array = self.rng.choice(
            (
                (f"Row<{size}>", Array(name, (size,))),
                (f"StdRow<{size}>", Array(name, (size,))),
                (f"Rows<{rows}, {size}>", Array(name, (rows, size))),
                (f"StdRows<{rows}, {size}>", Array(name, (rows, size))),
                (f"Fenced<{size}>", Array(f"{name}.inner", (size,))),
            )
        )
        parts = [f"{kind} {name};"]
        for _ in range(self.rng.choice((1, 1, 2))):
            if self.chance(0.6):
                parts.append(self.sweep(array, "@ = s + 1;", axes))
            else:
                parts.append(f"{self.any_element(array, axes)} = s | 1;")
            if self.chance(0.2):
                row = array.text + "".join(f"[{self.within(k, axes)}]" for k in array.extents[:-1])
                parts.append(f"clearFirst(std::data({row}), 1 + ({self.within(size, axes)}));")
            parts.append(self.read_of(array, axes))
        return f"{{ {' '.join(parts)} }}"

    def unset_number(self, condition: str) -> str:
        name = self.name("u")
        return f"{{ Unset {name}; if ({condition}) {name} = s | 1; {self.load(name)} }}"

    def part_of(self, start: str, first: str, count: int, axes: list[Axis]) -> str:
        """An element of a span that the kernel makes from a pointer, or from the span behind it."""
        length = self.limit(count)
        span = f"std::span({start} + ({first}), {length})"
        if start.endswith(".data()") and self.chance(0.5):
            span = f"{start.removesuffix('.data()')}.subspan({first}, {length})"
        return f"{span}[{self.within(count, axes)}]"
