"""Random host programs, which mix launches with all that may need their data back."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

VECTORS = ("a", "b", "c", "d")
# A page holds 1,024 words.
SIZES = (8, 33, 257, 1023, 1024, 1025, 2047, 2049, 3072, 5000, 9000, 70000)

# The functions of host_steps.h.
LAUNCHES = ("add", "add", "blur", "blur", "paint", "gather", "total", "tally")
MIXED = ("recurse", "scratch", "staged", "widen", "onStack")
ON_HOST = (
    *("peek", "peek", "poke", "poke", "scale", "backwards", "columns", "sift", "chase"),
    *("seek", "duplicate", "shift", "clear", "compare", "order", "byValue", "throughFile"),
)
THROWING = ("toss", "toss", "fail")

# The places of host_steps.h, and the steps that host_elsewhere.cpp has.
PLACES = ("OtherFile", "FileWithoutKernels", "SharedLibrary", "OtherCompiler")
LAUNCHES_ELSEWHERE = ("add", "blur", "paint", "total")
ON_HOST_ELSEWHERE = ("peek", "poke", "scale", "backwards", "chase", "duplicate", "throughFile", "toss")

Lines = list[str]


@dataclass(frozen=True)
class Scope:
    """What a statement may do at its place."""

    # The vectors that this thread may write, and one that it may only read.
    own: tuple[str, ...] = VECTORS
    shared: tuple[str, ...] = ()
    resident: tuple[str, ...] = ()
    # Vectors into which a span points.
    pinned: tuple[str, ...] = ()
    spans: tuple[tuple[str, str], ...] = ()
    depth: int = 0
    in_loop: bool = False
    in_try: bool = False
    in_thread: bool = False

    def movable(self) -> list[str]:
        return [name for name in self.own if name not in self.pinned]


def indent(lines: Iterable[str]) -> Lines:
    return ["  " + line for line in lines]


class ProgramMaker:
    """A program keeps a checksum `s` of all that it sees, and adds its vectors to it at the end."""

    def __init__(self, seed: int, number: int) -> None:
        self.random = random.Random(f"host {seed} {number}")
        self.number = number
        self.names = 0
        self.budget = self.random.randint(10, 22)
        self.worker: str | None = None
        self.spied: str | None = None
        # Most programs have few barriers, so that their regions are long.
        self.barriers = self.random.choice((0.0, 0.3, 0.3, 1.0))

    def make(self) -> str:
        scope = Scope()
        body = self.block(scope, 2) + self.loop(scope) + self.block(scope, 3)
        start = [f"Word s = {self.number};"]
        for name in VECTORS:
            start.append(f"Vector {name} = makeVector({self.random.choice(SIZES)}, {self.key()});")
        if self.worker:
            start.append(f"Worker<{self.worker}> worker;")
        if self.spied:
            start += ["Word seen = 0;", f"const auto spy = makeSpyingStream({self.spied}, seen);"]
        hashes = " + ".join(f"{2 * k + 3} * hashOf({name})" for k, name in enumerate(VECTORS))
        lines = [*start, "[&] {", *indent(body), "}();", f"return s + {hashes};"]
        return "\n".join([f"Word program{self.number}() {{", *indent(lines), "}", ""])

    def key(self) -> int:
        return self.random.randrange(1000)

    def place(self, launches: bool = False) -> str:
        weights = (1, 0 if launches else 1, 1, 2 * self.barriers)
        return "Place::" + self.random.choices(PLACES, weights)[0]

    def fresh(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    def block(self, scope: Scope, most: int) -> Lines:
        return [line for _ in range(self.random.randint(1, most)) for line in self.statement(scope)]

    def statement(self, scope: Scope) -> Lines:
        self.budget -= 1
        nests = scope.depth < 3 and self.budget > 0
        moves = len(scope.movable()) >= 1
        first = not scope.in_thread
        kinds: list[tuple[float, Callable[[Scope], Lines]]] = [
            (10, self.launch),
            (1.5, self.mixed),
            (7, self.host_step),
            (1.5, self.element),
            (2, self.swap),
            (2 * moves, self.reallocate),
            (1, self.own_memory),
            (3 * scope.in_try, self.throwing),
            (1 * (scope.in_loop or first), self.leave),
            (1 * first, self.output),
            (1 * bool(scope.resident), self.accessor),
            (1.5 * nests, self.loop),
            (1.5 * nests, self.branch),
            (1 * nests, self.alias),
            (1.5 * nests, self.try_block),
            (1.5 * nests, self.resident),
            (1.5 * self.barriers * nests * first, self.threads),
            (1.5 * self.barriers * first, self.hand_over),
        ]
        return self.random.choices([kind for _, kind in kinds], [w for w, _ in kinds])[0](scope)

    def part(self, name: str, scope: Scope) -> str:
        spans = [span for span, vector in scope.spans if vector == name]
        if spans and self.random.random() < 0.7:
            return self.random.choice(spans)
        if self.random.random() < 0.25:
            start = self.random.choice(("s", str(self.key())))
            return f"slice({name}, {start}, {self.random.choice((0, 5, 60, 2000))})"
        return name

    def arguments(self, scope: Scope, names: list[str]) -> str:
        """Two spans that do not overlap, and a number."""
        y = self.random.choice(names)
        others = [name for name in (*names, *scope.shared) if name != y]
        k = self.random.choice(("s", str(self.key())))
        if not others or self.random.random() < 0.1:
            halves = [f"Span({y}).{end}({y}.size() / 2)" for end in ("first", "last")]
            self.random.shuffle(halves)
            return f"{halves[0]}, {halves[1]}, {k}"
        return f"{self.part(y, scope)}, {self.part(self.random.choice(others), scope)}, {k}"

    def call(self, step: str, arguments: str) -> Lines:
        ways = {step: 3.0, f"outlined<{step}>": 3.0, f"pointerTo<{step}>": self.barriers}
        if step in LAUNCHES_ELSEWHERE + ON_HOST_ELSEWHERE:
            ways[f"at<{self.place(step in LAUNCHES_ELSEWHERE)}, {step}>"] = 5
        callee = self.random.choices(list(ways), list(ways.values()))[0]
        if self.random.random() < 0.1:
            return [f"s = 31 * s + callBack<{self.place()}>({callee}, {arguments});"]
        return [f"s = 31 * s + {callee}({arguments});"]

    def launch(self, scope: Scope) -> Lines:
        return self.call(self.random.choice(LAUNCHES), self.arguments(scope, list(scope.own)))

    def mixed(self, scope: Scope) -> Lines:
        return self.call(self.random.choice(MIXED), self.arguments(scope, list(scope.own)))

    def on_host(self, scope: Scope, use: Callable[[str], Lines]) -> Lines:
        """Half of the time, between launches that leave the very data on the device."""
        names = list(scope.own)
        if self.random.random() < 0.5:
            return use(self.arguments(scope, names))
        names = self.random.sample(names, min(2, len(names)))
        before = [f"outlined<paint>({name}, {name}, s);" for name in names]
        return [*before, *use(self.arguments(scope, names)), *self.launch(scope)]

    def host_step(self, scope: Scope) -> Lines:
        step = self.random.choice(ON_HOST)
        return self.on_host(scope, lambda arguments: self.call(step, arguments))

    def throwing(self, scope: Scope) -> Lines:
        step = self.random.choice(THROWING)
        return self.on_host(scope, lambda arguments: self.call(step, arguments))

    def element(self, scope: Scope) -> Lines:
        name = self.random.choice(scope.own)
        place = self.random.choice(
            (f"{name}[s % {name}.size()]", f"{name}.front()", f"{name}.back()", f"{name}.at(5)")
        )
        return [self.random.choice((f"s += {place};", f"{place} = s;", f"{place} ^= s;"))]

    def swap(self, scope: Scope) -> Lines:
        free = scope.movable()
        if len(free) < 2:
            return self.launch(scope)
        x, y = self.random.sample(free, 2)
        return [self.random.choice((f"std::swap({x}, {y});", f"{x}.swap({y});"))]

    def reallocate(self, scope: Scope) -> Lines:
        x = self.random.choice(scope.movable())
        size = self.random.choice(SIZES)
        return self.random.choice(
            (
                [f"{x}.resize({size});"],
                [f"{x}.resize(8 + s % {size}, s);", f"{x}.shrink_to_fit();"],
                [f"regrow<{self.place()}>({x}, {size});"],
                [f"{x}.push_back(s);"],
                [f"{x}.insert({x}.begin() + 3, s);"],
                [f"{x} = Vector({self.random.choice(scope.own)});"],
                # The allocator gives the same address again.
                [f"{{ const auto n = {x}.size(); {x} = Vector(); {x}.assign(n, s); }}"],
            )
        )

    def own_memory(self, scope: Scope) -> Lines:
        """Memory that kernels write and that then ends, in each way that there is."""
        name, size = self.fresh("m"), self.random.choice(SIZES[:-1])
        words = f"Span({name}, {size})"
        start, span, end = self.random.choice(
            (
                (f"Vector {name}({size});", name, ""),
                (f"std::array<Word, {size}> {name}{{}};", name, ""),
                (f"auto {name} = std::make_unique<std::array<Word, {size}>>();", f"*{name}", ""),
                (f"Word *{name} = new Word[{size}]();", words, f"delete[] {name};"),
                (
                    f"auto *{name} = (Word *)std::malloc({4 * size}); paint({words}, {words}, s);",
                    words,
                    f"std::free({name});",
                ),
                (f"auto *{name} = (Word *)std::calloc({size}, 4);", words, f"std::free({name});"),
            )
        )
        other = self.random.choice(scope.own)
        lines = [start, *self.call("add", f"{span}, {other}, s")]
        if self.random.random() < 0.6:
            lines += self.call(self.random.choice(("add", "gather")), f"{other}, {span}, s")
        if self.random.random() < 0.3:
            lines.append(f"s += Span({span})[s % {size}];")
        return ["{", *indent([*lines, end] if end else lines), "}"]

    def condition(self) -> str:
        return f"(s >> {self.random.randrange(8)}) % {self.random.randint(2, 4)} == 0"

    def leave(self, scope: Scope) -> Lines:
        if scope.in_loop and (scope.in_thread or self.random.random() < 0.8):
            return [f"if ({self.condition()}) {self.random.choice(('break', 'continue'))};"]
        return [f"if ((s >> 3) % 11 == {self.random.randrange(11)}) return;"]

    def output(self, scope: Scope) -> Lines:
        if self.random.random() < 0.6:
            return self.call("show", self.arguments(scope, list(scope.own)))
        self.spied = self.spied or self.random.choice(VECTORS)
        before = f"outlined<paint>({self.spied}, {self.spied}, s);"
        return [before, "*spy << s % 100;", "s += seen;", *self.launch(scope)]

    def loop(self, scope: Scope) -> Lines:
        inner = replace(scope, depth=scope.depth + 1, in_loop=True)
        step = self.fresh("step")
        body = self.launch(inner) + self.block(inner, 5)
        # The optimiser would unroll a small constant count.
        count = f"{self.random.randint(2, 4)} + s % 2"
        head = f"for (Word {step} = {count}; {step} > 0; --{step}) {{"
        return [head, *indent(body), "}"]

    def branch(self, scope: Scope) -> Lines:
        inner = replace(scope, depth=scope.depth + 1)
        lines = [f"if ({self.condition()}) {{", *indent(self.block(inner, 3))]
        if self.random.random() < 0.4:
            lines += ["} else {", *indent(self.block(inner, 2))]
        return [*lines, "}"]

    def alias(self, scope: Scope) -> Lines:
        name, vector = self.fresh("alias"), self.random.choice(scope.own)
        inner = replace(
            scope,
            depth=scope.depth + 1,
            pinned=(*scope.pinned, vector),
            spans=(*scope.spans, (name, vector)),
        )
        start = f"const Span {name} = disguise({self.part(vector, scope)});"
        return ["{", *indent([start, *self.launch(inner), *self.block(inner, 4)]), "}"]

    def try_block(self, scope: Scope) -> Lines:
        inner = replace(scope, depth=scope.depth + 1, in_try=True)
        body = self.launch(inner) + self.block(inner, 3)
        body += self.throwing(inner)
        handler = [f"s += {name}[4];" for name in scope.own]
        handler += self.block(replace(scope, depth=3), 1)
        return [
            *("try {", *indent(body), "} catch (const Thrown &thrown) {"),
            *indent(["s += thrown.value;", *handler]),
            *("} catch (const gpuc::error &error) {", "  s += error.code();", "}"),
        ]

    def resident(self, scope: Scope) -> Lines:
        choices = list(scope.own)
        kept = self.random.sample(choices, self.random.randint(1, min(2, len(choices))))
        inner = replace(scope, depth=scope.depth + 1, resident=(*scope.resident, *kept))
        start = f"const gpuc::resident keep{{{', '.join(kept)}}};"
        return ["{", *indent([start, *self.launch(inner), *self.block(inner, 4)]), "}"]

    def accessor(self, scope: Scope) -> Lines:
        name = self.random.choice(scope.resident)
        if self.random.random() < 0.5:
            return [f"s += keep.read({name})[s % {name}.size()];"]
        return [f"keep.write({name})[s % {name}.size()] += s;"]

    def threads(self, scope: Scope) -> Lines:
        """Two threads with vectors of their own, and one that both read."""
        names = self.random.sample(VECTORS, len(VECTORS))
        sums = [self.fresh("sum"), self.fresh("sum")]
        lines = [f"Word {sums[0]} = s, {sums[1]} = s + 1;", f"together<{self.place()}>("]
        for own, total, end in zip((names[:2], names[2:3]), sums, (",", ");")):
            inner = Scope(tuple(own), (names[3],), (), scope.pinned, scope.spans, 2, in_thread=True)
            body = [f"Word &s = {total};", *self.loop(inner)]
            lines += indent(["[&] {", *indent(body), "}" + end])
        return ["{", *indent([*lines, f"s = {sums[0]} + 3 * {sums[1]};"]), "}"]

    def hand_over(self, scope: Scope) -> Lines:
        self.worker = self.worker or self.place()
        step = self.random.choice(("add", "total", "scale", "backwards", "throughFile"))
        if self.random.random() < 0.5:
            step = f"at<{self.place(step in LAUNCHES_ELSEWHERE)}, {step}>"
        return self.on_host(scope, lambda arguments: [f"s += worker.run({step}, {arguments});"])


def source(seed: int, numbers: Iterable[int]) -> str:
    """A file for host_support.cpp to run."""
    numbers = list(numbers)
    table = ", ".join(f"{{{number}, program{number}}}" for number in numbers)
    return "\n".join(
        [
            '#include "testsuite/generated/host_steps.h"\n',
            "namespace generated {\n",
            *(ProgramMaker(seed, number).make() for number in numbers),
            "std::span<const Program> programs() {",
            f"  static const Program all[] = {{{table}}};",
            "  return all;",
            "}\n",
            "} // namespace generated\n",
        ]
    )
