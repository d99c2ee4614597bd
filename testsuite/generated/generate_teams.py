"""Writes random kernels of teams: those without a race as a test, and the rest for -verify.

The results come from an interpreter that runs each phase item by item. On a GPU, they are right
only if no barrier is missing.
"""

import argparse
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ITEMS = 96
LENGTH = 512
TEAMS = 3
TURNS = 3
ARRAYS = ("a", "b", "own")


@dataclass(frozen=True)
class Element:
    """`index` is valid in both C++ and Python, with the item `x` and the loop's counter `k`."""

    array: str
    index: str

    def at(self, x: int, k: int) -> tuple[str, int]:
        return self.array, int(eval(self.index, {"x": x, "k": k}))

    def __str__(self) -> str:
        return f"{self.array}[{self.index}]"


@dataclass(frozen=True)
class Step:
    """A phase, or a statement of the team's. Without a target it changes `kept` or `common`."""

    is_phase: bool
    target: Element | None
    sources: tuple[Element, ...]
    limit: int
    needs_odd: bool

    def items(self) -> range:
        return range(self.limit if self.is_phase else 1)

    def races(self, turns: int) -> bool:
        for k in range(turns):
            writers: dict[tuple[str, int], int] = {}
            for x in self.items():
                if self.target and writers.setdefault(self.target.at(x, k), x) != x:
                    return True
            for x in self.items():
                if any(writers.get(each.at(x, k), x) != x for each in self.sources):
                    return True
        return False

    def code(self) -> str:
        local = "*kept" if self.is_phase else "common"
        value = " + ".join([f"3 * {local} + common", *map(str, self.sources)])
        text = f"{self.target or local} = {value};"
        if self.is_phase:
            text = f"team.each([&](int x) {{ if (x < {self.limit}) {text} }});"
        return f"if (common % 2 == 1) {text}" if self.needs_odd else text


Loop = tuple[int, list[Step]]


def make_step(chance: random.Random) -> Step:
    is_phase = chance.random() < 0.75

    def element() -> Element:
        shift = chance.choice((0, 0, 1, 33, ITEMS))
        forms = [f"{shift} + k", f"{shift}"]
        if is_phase:
            forms = ["x", "x", f"x + {shift}", f"{ITEMS - 1} - x", f"2 * x + {shift}", "x ^ 32",
                     f"x + {ITEMS} * k", f"(x + 40 * k + {shift}) % {ITEMS}", "x >> 1", f"{shift}"]
        return Element(chance.choice(ARRAYS), chance.choice(forms))

    return Step(
        is_phase,
        element() if chance.random() < 0.7 else None,
        tuple(element() for _ in range(chance.randint(1, 2))),
        chance.choice((ITEMS, ITEMS, 33, 1)),
        chance.random() < 0.2,
    )


def make_loops(chance: random.Random, racing: list[Loop]) -> Iterator[Loop]:
    for _ in range(chance.randint(2, 4)):
        turns = chance.choice((1, TURNS))
        steps = [make_step(chance) for _ in range(chance.randint(2, 5))]
        racing.extend((turns, [step]) for step in steps if step.races(turns))
        yield turns, [step for step in steps if not step.races(turns)]


def interpret(loops: list[Loop], team: int) -> int:
    memory = {(name, i): (n + 1) * i + team for n, name in enumerate(ARRAYS) for i in range(LENGTH)}
    kept = list(range(ITEMS))
    common = team
    for turns, steps in loops:
        for k, step in ((k, step) for k in range(turns) for step in steps):
            for x in step.items() if common % 2 == 1 or not step.needs_odd else ():
                value = 3 * (kept[x] if step.is_phase else common) + common
                value = (value + sum(memory[each.at(x, k)] for each in step.sources)) % 2**32
                if step.target:
                    memory[step.target.at(x, k)] = value
                elif step.is_phase:
                    kept[x] = value
                else:
                    common = value
    total = sum((2 * i + 1) * value for (_, i), value in memory.items())
    return (total + sum((x + 1) * value + common for x, value in enumerate(kept))) % 2**32


def kernel(loops: list[Loop], remark: str = "") -> str:
    body = "".join(
        f"    for (int k = 0; k < {turns}; ++k) {{\n"
        + "".join(f"      {step.code()}{remark}\n" for step in steps)
        + "    }\n"
        for turns, steps in loops
    )
    return f"""  std::vector<unsigned> data({TEAMS * LENGTH}), sums({TEAMS});
  gpuc::parallel_teams({TEAMS}, gpuc::shape<{ITEMS}>(), [&](auto team, int t) {{
    gpuc::scratch<unsigned, {LENGTH}> a(team), b(team);
    unsigned *own = &data[{LENGTH} * t], common = t;
    gpuc::per_item<unsigned> kept(team);
    team.each([&](int x) {{
      *kept = x;
      for (int i = x; i < {LENGTH}; i += {ITEMS})
        a[i] = i + t, b[i] = 2 * i + t, own[i] = 3 * i + t;
    }});
{body}    team.each([&](int x) {{
      unsigned sum = (x + 1) * *kept + common;
      for (int i = x; i < {LENGTH}; i += {ITEMS})
        sum += (2 * i + 1) * (a[i] + b[i] + own[i]);
      gpuc::atomic_add(sums[t], sum);
    }});
  }});
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--count", type=int, required=True)
    parser.add_argument("--output", type=Path, help="the test of the kernels without a race")
    parser.add_argument("--racing", type=Path, help="the others, each with its expected error")
    arguments = parser.parse_args()
    chance = random.Random(arguments.seed)

    racing: list[Loop] = []
    test = "#include <gpuc/gpuc.hpp>\n#include <gtest/gtest.h>\n"
    for number in range(arguments.count):
        loops = list(make_loops(chance, racing))
        sums = ", ".join(f"{interpret(loops, team)}U" for team in range(TEAMS))
        test += f"TEST(RandomTeams, Kernel{number}) {{\n{kernel(loops)}"
        test += f"  EXPECT_EQ(sums, (std::vector{{{sums}}}));\n}}\n"
    if arguments.output:
        arguments.output.write_text(test)
    if arguments.racing:
        arguments.racing.write_text(
            "#include <gpuc/gpuc.hpp>\n#include <vector>\n"
            + "".join(
                f"void race{number}() {{\n{kernel([loop], ' // expected-error {{data race on}}')}}}\n"
                for number, loop in enumerate(racing)
            )
        )


if __name__ == "__main__":
    main()
