#!/usr/bin/env python3
"""Writes a program of random kernels whose items have to agree with serial loops.

The kernels are made to be tiled, run in lockstep and batched: they read neighbours, rows and
columns, and have branches and loops on which items agree or differ. The program's argument is the
number of multiprocessors of the card, which decides how large its spaces have to be.
"""

import argparse
import random
from collections.abc import Callable

INDEX_TYPES = ["int", "int", "long", "long", "unsigned", "std::size_t"]
WORDS = ["std::uint8_t", "std::uint32_t", "std::uint32_t", "std::uint64_t", "std::uint64_t"]

PRODUCT = (
    "for (long k = 0; k < d.rounds; ++k)"
    " v0 += d.a[(i0 - d.lower[0]) * d.rounds + k] * d.b[k * d.rounds + i1 - d.lower[1]];"
)
ROW = "(i0 - d.lower[0]) * (d.rounds + 2)"
SWEEP = "for (long k = 0; k < d.rounds; ++k)"
STEP = f"d.rows[{ROW} + k + 1] = d.rows[{ROW} + k] * 3 + d.a[k];"
# The first kernels, by rank and body. Each is wrong without a rule that chance seldom tests.
CHOSEN = [
    # An item that stands in for a missing one must not update anything twice.
    (2, f"{PRODUCT} if (v0 & 1) d.out[own] += d.b[own];"),
    (2, f"{PRODUCT} d.out[own] *= 3; if (v0 & 1) d.out[own] = d.b[own];"),
    # Without loops `rounds` is 0, so the load may not pass the store.
    (1, f"d.rows[{ROW} + d.rounds] = d.a[own]; v1 += d.rows[{ROW}] * d.b[own];"),
    # A store is carried to the next round only if no other may come between.
    (1, f"{SWEEP} {{ {STEP} }}"),
    (1, f"{SWEEP} {{ {STEP} d.rows[{ROW} + 1 + d.choice % 2] ^= 5; }}"),
]


class Kernel:
    def __init__(self, number: int, dice: random.Random) -> None:
        self.number = number
        self.dice = dice
        self.rank = dice.choice([1, 1, 1, 2, 2, 2, 3, 3, 4])
        self.index = dice.choice(INDEX_TYPES)
        self.word = dice.choice(WORDS)
        self.is_transposed = self.rank > 1 and dice.random() < 0.3
        self.loops = dice.random() < 0.5
        self.uses_rows = False
        self.counters: list[str] = []
        if number < len(CHOSEN):
            self.rank, body = CHOSEN[number]
            self.index, self.word, self.is_transposed = "long", "std::uint32_t", False
            self.loops, self.uses_rows = "for" in body, "rows" in body

    def pitch(self, d: int) -> str:
        fastest = 0 if self.is_transposed else self.rank - 1
        return "1" if d == fastest else f"d.pitch[{d}]"

    def place(self, dimensions: list[int]) -> str:
        """The item's offset, as if its other indices were the first."""
        parts = [f"(i{d} - d.lower[{d}]) * {self.pitch(d)}" for d in dimensions]
        return "(" + " + ".join(parts or ["0"]) + ")"

    def some_dimensions(self) -> list[int]:
        return sorted(self.dice.sample(range(self.rank), self.dice.randint(0, self.rank - 1)))

    def load(self) -> str:
        dice = self.dice
        array = dice.choice(["d.a", "d.b"])
        step = f"{dice.randint(-2, 2)} * {self.pitch(dice.randrange(self.rank))}"
        choices = [f"{array}[own + {step}]"] * 4
        choices += [f"{array}[{self.place(self.some_dimensions())}]", "d.out[own]"]
        choices += [dice.choice(["d.a[d.picks[own]]", "d.table[v0 % 8]", f"{array}[own]"])]
        if self.counters:
            k = dice.choice(self.counters)
            part = self.place(self.some_dimensions())
            choices = [
                dice.choice(choices),
                f"{array}[{part} * d.rounds + {k}]",
                f"{array}[{k} * {self.pitch(0)} % 64 + {part}]",
                f"{array}[{k} * d.rounds + {part}]",
                f"{array}[own + {k}]" if self.rank == 1 else f"{array}[{part} + {k}]",
            ]
        return dice.choice(choices)

    def variable(self) -> str:
        return f"v{self.dice.randrange(3)}"

    def value(self) -> str:
        index = f"Value(i{self.dice.randrange(self.rank)})"
        other = self.dice.choice([self.load(), self.load(), self.variable(), index])
        return f"Value({self.load()}) {self.dice.choice('+-*^')} {other}"

    def condition(self) -> str:
        choices = [
            f"d.choice & {self.dice.randint(1, 2)}",
            f"{self.variable()} & {1 << self.dice.randrange(4)}",
            f"i{self.dice.randrange(self.rank)} % 3 == 1",
            *(f"{k} % 3 == 1" for k in self.counters),
        ]
        first, second = self.dice.choice(choices), self.dice.choice(choices)
        both, either = f"({first}) && ({second})", f"({first}) || ({second})"
        return self.dice.choice([first, first, both, either])

    def update(self) -> str:
        target = self.variable()
        return f"{target} = {target} * 3 + ({self.value()});"

    def loop(self, limit: str, body: Callable[[str], str]) -> str:
        k = f"k{len(self.counters)}"
        self.counters.append(k)
        text = f"for ({self.index} {k} = 0; {k} < {self.index}({limit}); ++{k}) {{ {body(k)} }}"
        self.counters.pop()
        return text

    def recurrence(self, k: str) -> str:
        """It reads what the round before has written, or something next to that."""
        self.uses_rows = True
        dice = self.dice
        row = f"{self.place(list(range(self.rank)))} * (d.rounds + 2)"
        written, read = dice.choice([(1, 0), (1, 0), (2, 0), (0, 1), (1, 1), (2, 1)])
        forwards = dice.random() < 0.6
        at = [f"{k} + {n}" if forwards else f"d.rounds + 1 - {k} - {n}" for n in range(3)]
        text = f"d.rows[{row} + {at[written]}] = d.rows[{row} + {at[read]}] * 3 + {self.load()};"
        other = f"d.rows[{row} + {dice.choice([*at, '1'])}]"
        return text + dice.choice(["", "", f" {other} ^= 5;", f" v1 += {other};"])

    def statement(self, depth: int) -> str:
        dice = self.dice

        def block() -> str:
            return " ".join(self.statement(depth + 1) for _ in range(dice.randint(1, 2)))

        def jump() -> str:
            return dice.choice(["break", "continue"]) if self.counters else "return"

        kinds: list[tuple[int, Callable[[], str]]] = [
            (8, self.update),
            (3, lambda: f"d.out[own] {dice.choice(['+=', '^=', '='])} {self.value()};"),
            (1, lambda: f"local[{self.variable()} % 4] += {self.value()}; v2 ^= local[d.choice];"),
        ]
        if depth < 2:
            kinds += [
                (2, lambda: f"if ({self.condition()}) {{ {block()} }}"),
                (1, lambda: f"if ({self.condition()}) {{ {block()} }} else {{ {block()} }}"),
                (1, lambda: f"if ({self.condition()}) {{ d.out[own] += v1; {jump()}; }}"),
                (1, lambda: self.switch(block)),
                (1, lambda: self.loop("3", lambda _: block())),
            ]
        if self.loops and not self.counters:
            kinds += [
                (8, lambda: self.loop("d.rounds", lambda _: block())),
                (2, lambda: self.loop("d.rounds", self.recurrence)),
                (1, lambda: self.loop("v0 % 4", lambda _: self.update())),
            ]
        return dice.choices([make for _, make in kinds], [weight for weight, _ in kinds])[0]()

    def switch(self, block: Callable[[], str]) -> str:
        selector = self.dice.choice(["d.choice", f"{self.variable()} % 4"])
        cases = f"case 0: {block()} break; case 1: v0 += 7; [[fallthrough]]; case 2: v1 *= 5;"
        return f"switch ({selector}) {{ {cases} }}"

    def body(self) -> list[str]:
        if self.number < len(CHOSEN):
            return [CHOSEN[self.number][1]]
        body = [self.update(), *(self.statement(0) for _ in range(self.dice.randint(1, 4)))]
        if self.loops:
            body.insert(1, self.loop("d.rounds", lambda _: self.update()))
        return body

    def source(self) -> str:
        statements = "\n  ".join(self.body())
        if "local[" in statements:
            statements = "Value local[4] = {};\n  " + statements
        assignment = "+=" if self.number < len(CHOSEN) else self.dice.choice(["+=", "="])
        dimensions = list(range(self.rank))
        parameters = ", ".join(f"{self.index} i{d}" for d in dimensions)
        axes = ", ".join(
            f"gpuc::range{{d.lower[{d}], d.lower[{d}] + d.count[{d}]}}" for d in dimensions
        )
        flags = [self.index in ("int", "long"), self.is_transposed, self.loops, self.uses_rows]
        return f"""
namespace kernel{self.number} {{
using Data = tiles::Data<{self.word}>;
using Value = std::common_type_t<{self.word}, unsigned>;
static void item(Data &d, {parameters}) {{
  const {self.index} own = d.margin + {self.place(dimensions)};
  Value v0 = 1, v1 = 2, v2 = 3;
  {statements}
  d.out[own] {assignment} v0 + 3 * v1 + 5 * v2;
}}
static void launch(Data &d) {{
  gpuc::parallel_for(gpuc::grid{{{axes}}},
                     [&]({parameters}) {{ item(d, {", ".join(f"i{d}" for d in dimensions)}); }});
}}
static void check() {{
  tiles::check<{self.word}>({{{self.number}, {self.rank}, {", ".join(str(f).lower() for f in flags)}}}, launch,
      [](Data &d, const std::array<int, 4> &i) {{ item(d, {", ".join(f"i[{d}]" for d in dimensions)}); }});
}}
}}"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kernels", type=int, default=24)
    options = parser.parse_args()
    numbers = range(options.kernels)
    print('#include "testsuite/generated/tile_checks.h"')
    for number in numbers:
        print(Kernel(number, random.Random(f"{options.seed}/{number}")).source())
    print("\nint main(int argc, char **argv) {")
    print("  tiles::multiprocessors = argc > 1 ? std::atol(argv[1]) : 132;")
    for number in numbers:
        print(f"  kernel{number}::check();")
    print(f'  std::printf("%d failures in {options.kernels} kernels\\n", tiles::failures);')
    print("  return tiles::failures != 0;\n}")


if __name__ == "__main__":
    main()
