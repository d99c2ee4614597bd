"""Integers that are fixed at launch: their C++ text, and their values in each launch."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

Values = Sequence[int]

# What a parameter of each type can gain without signed overflow in a kernel. Twice the first wraps
# to 0, and the others vanish if a check narrows them to 32 bits.
LEAPS = {"unsigned": 2**31, "std::size_t": 2**32, "std::int64_t": 2**32}


@dataclass(frozen=True)
class Number:
    """`value` takes the launch's parameters. `text` is empty if a kernel cannot spell it."""

    text: str
    value: Callable[[Values], int]
    constant: int | None = None

    def __str__(self) -> str:
        assert self.text
        return self.text

    def __add__(self, other: Number | int) -> Number:
        other = number(other)
        if other.constant == 0:
            return self
        return other if self.constant == 0 else self._with("+", other, lambda x, y: x + y)

    def __sub__(self, other: Number | int) -> Number:
        other = number(other)
        return self if other.constant == 0 else self._with("-", other, lambda x, y: x - y)

    def __mul__(self, other: Number | int) -> Number:
        other = number(other)
        if self.constant == 0 or other.constant == 1:
            return self
        if other.constant == 0 or self.constant == 1:
            return other
        return self._with("*", other, lambda x, y: x * y)

    def _with(self, sign: str, other: Number, function: Callable[[int, int], int]) -> Number:
        result = computed(function, self, other)
        if result.text or not (self.text and other.text):
            return result
        return Number(f"({self} {sign} {other})", result.value)


def number(value: Number | int) -> Number:
    if isinstance(value, Number):
        return value
    constant = value
    return Number(str(value) if value >= 0 else f"({value})", lambda _: constant, constant)


def computed(function: Callable[[int, int], int], x: Number, y: Number) -> Number:
    if x.constant is not None and y.constant is not None:
        return number(function(x.constant, y.constant))
    return Number("", lambda values: function(x.value(values), y.value(values)))


@dataclass(frozen=True)
class Parameter:
    type: str
    # The value that the kernel is designed for, given the parameters before this one.
    intended: Callable[[Values, random.Random], int]
    # Below this the kernel would divide by zero or loop for ever.
    least: int | None


class Parameters:
    """The variables `p0`, `p1`, ... that a kernel captures."""

    def __init__(self) -> None:
        self.all: list[Parameter] = []

    def free(self, choices: Sequence[int], least: int | None = None) -> Number:
        """A parameter that each launch chooses."""
        return self._add(Parameter("int", lambda _, rng: rng.choice(choices), least))

    def tied(self, to: Number, type_name: str = "int", least: int | None = None) -> Number:
        """A parameter that is meant to equal `to`, which the compiler cannot know."""
        return self._add(Parameter(type_name, lambda values, _: to.value(values), least))

    def declarations(self, are_static: bool) -> str:
        form = "static {0} p{1}; p{1}" if are_static else "const {0} p{1}"
        return "".join(
            f"{form.format(parameter.type, k)} = in.parameters[{k}]; "
            for k, parameter in enumerate(self.all)
        )

    def draw(self, rng: random.Random, mistakes: int) -> list[int]:
        """Mistakes come last, so that no other parameter makes up for them."""
        values: list[int] = []
        for parameter in self.all:
            values.append(_allowed(parameter, parameter.intended(values, rng)))
        for k in rng.sample(range(len(values)), min(mistakes, len(values))):
            right = values[k]
            wrong = [right - 1] * 5 + [right + 1] * 3 + [0, -right]
            if mistakes == 1 and self.all[k].type in LEAPS:
                wrong.append(right + LEAPS[self.all[k].type])
            values[k] = _allowed(self.all[k], rng.choice(wrong))
        return values

    def _add(self, parameter: Parameter) -> Number:
        position = len(self.all)
        self.all.append(parameter)
        return Number(f"p{position}", lambda values: values[position])


def _allowed(parameter: Parameter, value: int) -> int:
    return value if parameter.least is None else max(value, parameter.least)
