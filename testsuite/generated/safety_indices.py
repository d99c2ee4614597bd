"""Random index expressions, laid out so that the intended parameters just avoid a race."""

from __future__ import annotations

import random
from dataclasses import dataclass

from safety_numbers import Number, Parameters, computed, number

# The values in the buffer `idx` and the array `t` lie below this.
GATHER_RANGE = 8


@dataclass(frozen=True)
class Axis:
    """An expression that is meant to take values from `lo` to `lo + count - 1`."""

    text: str
    lo: Number
    count: Number

    def from_zero(self) -> str:
        return self.text if self.lo.constant == 0 else f"({self.text} - {self.lo})"


@dataclass(frozen=True)
class Index:
    text: str
    # The first element beyond those that the index is meant to reach.
    end: Number


class IndexMaker:
    def __init__(self, rng: random.Random, parameters: Parameters, pitch_type: str) -> None:
        self.rng = rng
        self.parameters = parameters
        self.pitch_type = pitch_type

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def some(self, *choices: int, least: int | None = None) -> Number:
        """One of the choices, as a constant or as a parameter."""
        if self.chance(0.3):
            return number(self.rng.choice(choices))
        return self.parameters.free(choices, least)

    def spelled(self, value: Number, type_name: str = "int") -> Number:
        """The value as a constant, an expression or a parameter of its own."""
        if value.constant is not None and self.chance(0.9):
            return value
        if value.text and len(value.text) < 16 and self.chance(0.35):
            return value
        return self.parameters.tied(value, type_name)

    def flat(self, axes: list[Axis], start: Number, run: Number | None = None) -> Index:
        """Gives each point of the axes an element from `start` on, or `run` adjacent ones."""
        if self.chance(0.25):
            axes = self.rng.sample(axes, len(axes))
        backward = run is None and bool(axes) and self.chance(0.1)
        if backward:
            step = self.some(1, 2, -1, -1, -2)
        else:
            step = run or (self.some(2, 3) if self.chance(0.2) else number(1))
        pitch = computed(lambda x, _: abs(x), step, step) if backward else step
        nested = not backward and self.chance(0.4)
        lowest = number(0)
        # Each axis with its factor, innermost first. Nested factors also apply to the axes outside.
        terms: list[tuple[str, Number]] = []
        ratio = step
        for axis in reversed(axes):
            if self.chance(0.3):
                axis = Axis(axis.from_zero(), number(0), axis.count)
            if backward and not terms:
                lowest = computed(min, step * axis.lo, step * (axis.lo + axis.count - 1))
            else:
                lowest += pitch * axis.lo
            terms.append((axis.text, ratio if nested or not terms else pitch))
            ratio = axis.count + self.rng.choice((0,) * 20 + (1, 1, 2, -1))
            # A constant factor of 0 would make a gather in the next term irrelevant.
            if ratio.constant == 0:
                ratio = number(1)
            pitch *= ratio
        text = ""
        for term, factor in reversed(terms):
            scale = "" if factor.constant == 1 else f" * {self.spelled(factor, self.pitch_type)}"
            if nested and text and scale:
                text = f"({text} + {term}){scale}"
            else:
                text = f"{text} + {term}{scale}" if text else term + scale
        offset = start - lowest
        if offset.constant != 0 or not text or self.chance(0.15):
            shift = self.spelled(offset, self.pitch_type)
            text = f"{text} + {shift}" if text else str(shift)
        return Index(text, start + pitch)

    def mirrored(self, axis: Axis) -> Axis:
        last = self.spelled(axis.lo + axis.count - 1)
        return Axis(f"({last} - {axis.text})", number(0), axis.count)

    def bent(self, axis: Axis, gather: float, used: bool = True) -> list[Axis]:
        """Axes that are not affine in this one. Only some tell all its values apart.

        Unless the index is sure to be `used`, it has no load that could be out of bounds.
        """
        x, zero, count = axis.from_zero(), number(0), axis.count
        if self.chance(gather):
            loaded = f"idx[{x}]" if used else f"m[{axis.text} + 16] & 7"
            table = loaded if self.chance(0.8) else f"t[{x} & 7]"
            return [Axis(f"int({table})", zero, number(GATHER_RANGE))]
        kind = self.rng.randrange(13)
        if kind < 2:
            width = self.some(1, 2, 3, 4, least=1)
            rows = computed(lambda n, w: -(-n // w), count, width)
            parts = [Axis(f"({x} / {width})", zero, rows), Axis(f"({x} % {width})", zero, width)]
            return parts if self.chance(0.8) else [self.rng.choice(parts)]
        if kind == 2:
            bits = self.some(0, 1, 2, least=0) if self.chance(0.3) else number(1)
            size = computed(lambda b, _: 1 << b, bits, bits)
            rows = computed(lambda n, w: -(-n // w), count, size)
            low = Axis(f"({x} & ((1 << {bits}) - 1))", zero, size)
            return [Axis(f"({x} >> {bits})", zero, rows), low][: 2 if self.chance(0.8) else 1]
        if kind == 3:
            period = self.parameters.tied(count, least=1)
            return [Axis(f"(({x} + {self.some(-1, 0, 1, 1, 2, 5)}) % {period})", zero, count)]
        if kind == 4:
            mask = self.some(3, 7, 7, 15)
            return [Axis(f"({axis.text} & {mask})", zero, mask + 1)]
        if kind == 5:
            return [Axis(f"({x} {self.rng.choice(('^', '^', '<<', '|'))} 1)", zero, count * 2)]
        if kind == 6:
            inner = f"{x} * {self.some(1, 1, 32, 64)} + {self.some(0, 120, 125, 250, 254)}"
            if self.chance(0.5):
                return [Axis(f"std::uint8_t({inner})", zero, number(256))]
            return [Axis(f"std::int8_t({inner})", number(-128), number(256))]
        if kind == 7:
            lo = self.spelled(axis.lo)
            return [Axis(f"(unsigned({axis.text}) - unsigned({lo}))", zero, count)]
        last = self.spelled(count - 1)
        moved = f"int({x}) + {self.some(-1, 0, 0, 1)}"
        if kind == 8:
            limit = self.rng.choice((f"std::min({moved}, {last})", f"std::max({moved}, 0)"))
            return [Axis(limit, zero, count + 1)]
        if kind == 9:
            top = self.parameters.tied(count - 1, least=0)
            return [Axis(f"std::clamp({moved}, 0, {top})", zero, count)]
        if kind == 10:
            return [Axis(f"std::abs({moved})", zero, count + 1)]
        if kind == 11:
            return [Axis(f"({x} == 0 ? {last} : {x} - 1)", zero, count)]
        return [Axis(f"({x} < {last} ? {x} + 1 : {self.some(0, 0, 1)})", zero, count)]
