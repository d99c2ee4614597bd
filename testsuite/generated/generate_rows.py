#!/usr/bin/env python3
"""Writes a program of random kernels with long loops, which have to agree with serial code.

The kernels are made for the staged, the lanes and the matrix variant, in loops and in reductions.
An ordered sum is of numbers that round, so its bits show its order. A sum that may be reordered is
of numbers that do not. The program's argument is the number of multiprocessors of the card.
"""

import argparse
import random

INDEX_TYPES = ["int", "long", "long", "std::size_t"]


class Kernel:
    def __init__(self, number: int, dice: random.Random) -> None:
        self.number = number
        self.dice = dice
        self.family = ["ordered", "nested", "ordered", "nested", "matrix"][number % 5]
        self.rank = dice.choice([2, 2, 3, 4] if self.family == "matrix" else [1, 1, 1, 2])
        self.index = dice.choice(INDEX_TYPES)
        self.reduces = number % 3 == 2

    def flat(self, dimensions: list[int]) -> str:
        """The item's position among those that differ only in these dimensions."""
        text = "0"
        for d in dimensions:
            text = f"({text} * d.count[{d}] + (long(i{d}) - d.lower[{d}]))"
        return text

    def bounds(self) -> tuple[str, str, str]:
        """The first and the end of a loop's counter, and where its row starts."""
        dense = (str(self.dice.randrange(2)), "d.rounds", "own * d.pitch")
        return self.dice.choice([dense, ("d.starts[own]", "d.starts[own + 1]", "0")])

    def term(self, row: str, array: str) -> str:
        dice = self.dice
        along = f"{array}[{row} + k]"
        others = [
            f"{array}[k]",
            f"{array}[{row} + k + 1]",
            f"d.bytes[{row} + k]",
            f"{array}[d.picks[{row} + k]]",
            f"(d.triples[{row} + k].x - d.triples[{row} + k].z)",
            "d.triples[k].y",
            "(k % 5)",
        ]
        if row != "0":
            others += [f"{array}[k * d.items + own]"] * 3
            along = dice.choice([along, along, along, f"{array}[k]", others[-1]])
        return f"{along} {dice.choice('+-*')} {dice.choice(others)}"

    def loop(self, first: str, end: str, body: str) -> str:
        kind = self.index
        return f"for ({kind} k = {first}; k < {kind}({end}); ++k) {{ {body} }}"

    def ordered(self) -> str:
        first, end, row = self.bounds()
        term = self.term(row, self.dice.choice(["d.real", "d.single"]))
        body = self.dice.choice(
            [
                f"sum += {term};",
                f"sum = sum / 2 + ({term}); hash = hash * 3 + d.bytes[{row} + k];",
                f"if (d.bytes[{row} + k] & 1) sum -= {term};",
            ]
        )
        return self.loop(first, end, body)

    def nested(self) -> str:
        dice = self.dice
        first, end, row = self.bounds()
        term = self.term(row, "d.whole")
        space = f"gpuc::range{{{first}, {end}}}"
        value = f"[&]({self.index} k) {{ return double({term}); }}"
        ends = f"&d.whole[{row} + {first}], &d.whole[{row} + std::max<long>({first}, {end})]"
        # An item's dense row overlaps other items' sparse ones.
        written = "d.sparse" if row == "0" else "d.dense"
        mine = f"{written}[{row} + k]"
        return dice.choice(
            [
                f"sum = rows::reduce<InKernel>({space}, sum, std::plus<>(), {value});",
                f"sum += rows::reduce<InKernel>({space}, 3.0, rows::larger, {value});",
                f"{{ const auto both = rows::reduce<InKernel>({space}, rows::Pair{{1, 2}}, std::plus<>(), "
                f"[&]({self.index} k) {{ return rows::Pair{{double({term}), int(k)}}; }});"
                " sum += both.sum; hash += both.count; }",
                f"sum += std::reduce({ends}, 1.0);",
                f"sum -= std::transform_reduce({ends}, d.bytes.begin(), 2.0);",
                self.loop(first, end, f"hash {dice.choice('+-^|')}= int({term});"),
                self.loop(first, end, f"if (d.bytes[{row} + k] & 2) hash += unsigned(k);"),
                self.loop(first, end, f"{mine} += sum + ({term});")
                + f" if ({first} < {end}) sum += {written}[{row} + {end} - 1];",
                # No other order gives these two the same results.
                self.loop(first, end, f"hash += d.bytes[{row} + k]; {mine} = hash;"),
                self.loop(f"{first} + 1", end, f"{mine} += {written}[{row} + k - 1];"),
            ]
        )

    def contraction(self) -> str:
        dice = self.dice
        dimensions = list(range(self.rank))
        dice.shuffle(dimensions)
        sides = [[dimensions[0]], [dimensions[1]]]
        for d in dimensions[2:]:
            for side in dice.choice([sides[:1], sides[1:], sides]):
                side.append(d)
        left, right = (self.flat(sorted(side)) for side in sides)
        left = dice.choice(["", "0.3 * "]) + f"d.real[{left} * d.pitch + k]"
        right = dice.choice([f"d.real[k * d.items + {right}]", f"d.single[{right} * d.pitch + k]"])
        total = dice.choice(["sum", "d.out[own]"])
        start = dice.choice(["", f"{total} = -0.0;", f"{total} = d.real[own];", f"{total} *= 3;"])
        return start + self.loop("0", "d.rounds", f"{total} = std::fma({left}, {right}, {total});")

    def statements(self) -> list[str]:
        if self.family == "matrix":
            return [self.contraction()]
        dice = self.dice
        make = self.ordered if self.family == "ordered" else self.nested
        all_of_them = []
        for _ in range(dice.choice([1, 1, 2, 3])):
            all_of_them.append(
                dice.choice(
                    [
                        make(),
                        make(),
                        f"if (own % 3 != 1) {{ {make()} }}",
                        f"if (d.bytes[own] & 4) {{ {make()} }} else {{ {make()} }}",
                        f"if (own % 7 == 2) return 5; {make()}",
                        f"d.out[own] += 1; {make()} sum += d.out[own];",
                    ]
                )
            )
        return all_of_them

    def source(self) -> str:
        dimensions = list(range(self.rank))
        parameters = ", ".join(f"{self.index} i{d}" for d in dimensions)
        indices = ", ".join(f"i{d}" for d in dimensions)
        axes = ", ".join(f"d.axis({d})" for d in dimensions)
        kernel = f"[&]({parameters}) {{ return item<true>(d, {indices}); }}"
        launch = (
            f"d.total = gpuc::reduce(gpuc::grid{{{axes}}}, 0UL, std::plus<>(), {kernel})"
            if self.reduces
            else f"gpuc::parallel_for(gpuc::grid{{{axes}}}, {kernel})"
        )
        flags = [self.family == "matrix", self.reduces]
        statements = "\n  ".join(self.statements())
        return f"""
namespace kernel{self.number} {{
template <bool InKernel> static unsigned long item(rows::Data &d, {parameters}) {{
  const long own = {self.flat(dimensions)};
  double sum = 1;
  unsigned hash = 2;
  {statements}
  d.out[own] += sum;
  d.hashes[own] = hash;
  return std::bit_cast<unsigned long>(sum) + hash;
}}
static void check() {{
  rows::check({{{self.number}, {self.rank}, {", ".join(str(flag).lower() for flag in flags)}}},
      [](rows::Data &d) {{ {launch}; }},
      [](rows::Data &d, const std::array<int, 4> &i) {{
        return item<false>(d, {", ".join(f"i[{d}]" for d in dimensions)}); }});
}}
}}"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--kernels", type=int, default=20)
    options = parser.parse_args()
    numbers = range(options.first, options.first + options.kernels)
    print('#include "testsuite/generated/row_checks.h"')
    for number in numbers:
        print(Kernel(number, random.Random(f"rows/{options.seed}/{number}")).source())
    checks = ", ".join(f"kernel{number}::check" for number in numbers)
    print(f"\nint main(int argc, char **argv) {{ return rows::checkAll(argc, argv, {{{checks}}}); }}")


if __name__ == "__main__":
    main()
