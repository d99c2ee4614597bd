"""Random kernels, each one line of C++ that is valid for gpuc and, renamed, for the oracle.

The optimiser may delete an access that does not matter, and gpuc then rightly ignores it. So every
load is folded into the hash `s`, and a store of `s` follows it on every path. The one load that
need not matter is from the mask `m`, which is never written and always in bounds.

Only a literal that is stored as it is has the hexadecimal form, by which the oracle knows it.
"""

from __future__ import annotations

import random
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from safety_arrays import ArrayMaker
from safety_captures import BUFFERS, ROW_MEMBERS, TABLES, Form, choose_forms
from safety_indices import Axis
from safety_numbers import Number, Parameters, computed, number

INDEX_TYPES = ("int",) * 3 + ("unsigned", "std::size_t", "std::size_t", "std::int64_t", "short")
FIELDS = (".x", ".y", ".z[0]", ".z[1]", ".w")
LONGEST_SEGMENT = 3
FEATURES = ("pointers", "tables of rows", "index lists", "slots", "shared constants")


@dataclass
class Kernel:
    number: int
    index_type: str
    forms: dict[str, Form]
    # Whether the parameters are mutable statics.
    has_statics: bool
    # Where the indices of `a`, `b` and `c` are meant to start. Only pointers reach below 0.
    origin: int = 0
    parameters: Parameters = field(default_factory=Parameters)
    axes: list[Axis] = field(default_factory=list)
    # Host statements before the launch.
    setup: str = ""
    capture: str = "="
    body: str = ""
    # Whether the guards, and the indices of written buffers, are all affine.
    affine: bool = True
    # A kernel with memcpy or std::copy is undefined if its spans overlap.
    may_overlap: bool = True
    written: set[str] = field(default_factory=set)
    # For each buffer, the first element that no access is meant to reach.
    ends: dict[str, Number] = field(default_factory=dict)
    # The axis whose values `perm` permutes.
    permuted: Axis | None = None
    # Whether any value in `perm` gives an index without overflow, so that writes may reach it.
    confines_list: bool = False
    # The numbers of segments that `starts` must have.
    segment_counts: list[Number] = field(default_factory=list)

    def words(self) -> set[str]:
        return set(re.findall(r"\w+", self.setup + self.body))

    def buffers(self) -> list[str]:
        return sorted(self.words().intersection(BUFFERS), key=BUFFERS.index)

    def has_pointers(self) -> bool:
        return any(self.forms[name].is_pointer for name in self.buffers())

    def features(self) -> list[str]:
        words = self.words()
        has = (
            self.has_pointers(),
            not words.isdisjoint(TABLES),
            not words.isdisjoint(("perm", "starts")),
            "slots" in words,
            "= 0x" in self.body,
        )
        return [feature for feature, is_there in zip(FEATURES, has) if is_there]


@dataclass(frozen=True)
class Loop:
    head: str
    tail: str
    axes: list[Axis]

    def around(self, body: str) -> str:
        return f"{self.head} {body} {self.tail}"


class KernelMaker(ArrayMaker):
    def __init__(self, seed: int, position: int) -> None:
        """A kernel depends on no other, so --first and --kernels can single it out."""
        rng = random.Random(f"{seed}/{position}")
        index_type, forms = rng.choice(INDEX_TYPES), choose_forms(rng)
        self.kernel = Kernel(position, index_type, forms, has_statics=rng.random() < 0.1)
        own = self.kernel.index_type
        self.unsigned = own in ("unsigned", "std::size_t")
        pitch_types = ("int", own) if self.unsigned else ("int", "int", "std::int64_t")
        super().__init__(rng, self.kernel.parameters, rng.choice(pitch_types))
        self.irregular = self.chance(0.55)
        self.targets = rng.choice((("a",), ("a",), ("a", "b")))
        self.has_block = False
        self.has_tables = self.chance(0.25)
        self.kernel.confines_list = self.chance(0.2)
        if all(self.kernel.forms[name].is_pointer for name in "abc") and not self.unsigned:
            self.kernel.origin = rng.choice((0, -1, -2, -7))

    def make(self) -> Kernel:
        kernel = self.kernel
        rank = self.rng.choice((1, 1, 1, 2, 2, 3))
        kernel.axes = axes = [self.dimension(name, rank) for name in "ijl"[:rank]]
        kernel.capture = self.rng.choice("=&")
        parts = [f"unsigned s = {' + 16 * '.join(f'unsigned({x.text})' for x in axes)} + 77;"]
        for _ in range(self.rng.choice((1, 1, 1, 2, 2, 3))):
            if self.chance(0.12):
                condition, axes = self.guard(axes)
                parts.append(f"if (!({condition})) return;")
            parts.append(self.statement(axes, 2))
        kernel.body = " ".join(parts)
        if any(name in TABLES and not kernel.forms[name].is_pointer for name in kernel.buffers()):
            kernel.capture = "&"
        return kernel

    def dimension(self, name: str, rank: int) -> Axis:
        counts = {1: (1, 2, 3, 4, 5, 7, 8, 9, 12), 2: (1, 2, 3, 3, 4, 5), 3: (1, 2, 2, 3, 3)}[rank]
        if rank == 1 and self.chance(0.06):
            counts = (5, 64, 255, 256, 257)
        count = number(self.rng.choice(counts[1:]))
        if self.chance(0.85):
            count = self.parameters.free(counts)
        if self.chance(0.6):
            return Axis(name, number(0), count)
        lo = self.some(0, 1, 1, 3, least=0) if self.unsigned else self.some(-4, -2, -1, 0, 1, 1, 3)
        return Axis(name, lo, count)

    def bend(self, probability: float) -> bool:
        """Whether to use something that is not affine, in a place where that counts."""
        if self.irregular and self.chance(probability):
            self.kernel.affine = False
            return True
        return False

    # Conditions

    def datum(self, axes: list[Axis]) -> str:
        x = self.rng.choice(axes or self.kernel.axes).text
        return f"int(m[{x} + 16])" if self.chance(0.7) else f"t[{x} & 7]"

    def condition(self, axes: list[Axis], depth: int = 1) -> str:
        axes = axes or self.kernel.axes
        if depth and self.chance(0.3):
            left, right = self.condition(axes, depth - 1), self.condition(axes, depth - 1)
            negation = self.rng.choice(("", "", "!"))
            return f"{negation}({left} {self.rng.choice(('&&', '||'))} {right})"
        x, y = self.rng.choice(axes), self.rng.choice(axes)
        if self.bend(0.25):
            return f"({self.datum(axes)} & {self.rng.choice((1, 3))}) != 0"
        if self.bend(0.25):
            return f"{x.text} % {self.some(2, 3, least=1)} == {self.some(0, 1)}"
        relation = self.rng.choice(("<", "<=", ">", ">=", "!=", "!=", "=="))
        if x is not y:
            left = self.rng.choice((f"{x.text} +", f"{x.text} -", f"2 * {x.text} -"))
            return f"{left} {y.text} {relation} {self.some(0, 1, 2, 3)}"
        if self.chance(0.15):
            return f"{self.parameters.free((0, 1, 1))} > 0"
        return f"{x.text} {relation} {self.spelled(x.lo + self.some(0, 1, 2))}"

    def guard(self, axes: list[Axis]) -> tuple[str, list[Axis]]:
        """A condition, and the axes as it narrows them, so that safety comes to depend on it."""
        if not axes or self.chance(0.35):
            return self.condition(axes), axes
        x = self.rng.choice(axes)
        others = [axis for axis in axes if axis is not x]
        if self.chance(0.25):
            if others and self.chance(0.4):
                return f"{x.from_zero()} == {others[0].from_zero()}", others
            edge = self.rng.choice((x.lo, x.lo + x.count - 1))
            return f"{x.text} == {self.spelled(edge)}", others
        below, above = self.rng.choice(((1, 1), (1, 1), (1, 0), (0, 1), (0, 2)))
        lo, hi = x.lo + below, x.lo + x.count - above
        tests = []
        if below:
            tests.append(f"{x.text} {self.rng.choice(('>', '>', '!='))} {self.spelled(x.lo)}")
        if above:
            bound = self.spelled(hi)
            tests.append(self.rng.choice((f"{x.text} < {bound}", f"!({x.text} >= {bound})")))
        count = self.spelled(computed(max, x.count - (below + above), number(1)))
        return " && ".join(tests), [Axis(x.text, lo, count) if y is x else y for y in axes]

    # Loops

    def loop(self, axes: list[Axis]) -> Loop:
        k, zero = self.name("k"), number(0)
        if axes and self.bend(0.2):
            return self.segment(axes)
        kind = self.rng.randrange(11)
        if kind == 0 and axes:
            x = self.rng.choice(axes)
            relation = self.rng.choice(("<", "<="))
            head = f"for (int {k} = 0; {k} {relation} int({x.from_zero()}); ++{k}) {{"
            return Loop(head, "}", [*axes, Axis(k, zero, x.count)])
        if kind == 1 and axes:
            x = self.rng.choice(axes)
            total, step = self.some(3, 8, 13), self.parameters.tied(x.count, least=1)
            head = f"for (int {k} = int({x.from_zero()}); {k} < {total}; {k} += {step}) {{"
            return Loop(head, "}", [Axis(k, zero, total) if y is x else y for y in axes])
        signed = kind in (2, 3, 4, 5) or self.chance(0.6)
        counter = "int" if signed else self.kernel.index_type
        lo = zero if not signed or self.chance(0.7) else self.some(-2, -1, 1)
        count = self.some(0, 1, 2, 2, 3, 3, 4, least=None if signed and kind != 6 else 0)
        hi, tail = lo + count, "}"
        if kind == 2:
            head = f"for (int {k} = {hi - 1}; {k} >= {lo}; --{k}) {{"
        elif kind == 3:
            head, tail = f"{{ int {k} = {lo - 1}; while (++{k} < {hi}) {{", "} }"
        elif kind == 4:
            head, tail = f"{{ int {k} = {lo}; do {{", f"}} while (++{k} < {hi}); }}"
        elif kind == 5:
            head = f"for (int {k} = {lo}; {k} <= {hi - 1}; ++{k}) {{"
        elif kind == 6:
            head = f"for ({counter} {k} = {lo}; {k} != {hi}; ++{k}) {{"
        elif kind == 7:
            head = f"for ({counter} {k} = {hi}; {k}-- > {lo};) {{"
        elif kind == 8:
            head = f"for ({counter} {k} = {lo}; {k} < {hi}; {k} += {self.some(2, 3, least=1)}) {{"
        else:
            head = f"for ({counter} {k} = {lo}; {k} < {hi}; ++{k}) {{"
        inner = [*axes, Axis(k, lo, self.spelled(computed(max, count, number(1))))]
        if self.chance(0.2):
            head += f" if ({self.condition(inner[-2:])}) {self.rng.choice(('break', 'continue'))};"
        return Loop(head, tail, inner)

    def segment(self, axes: list[Axis]) -> Loop:
        """Each item walks its own stretch of indices, as in a row of a sparse matrix."""
        k, x = self.name("k"), self.rng.choice(axes)
        self.kernel.segment_counts.append(x.count)
        first, end = (f"int(starts[{x.from_zero()}{step}])" for step in ("", " + 1"))
        inner = Axis(k, number(0), self.spelled(x.count * LONGEST_SEGMENT))
        head = f"for (int {k} = {first}; {k} < {end}; ++{k}) {{"
        return Loop(head, "}", [inner if y is x else y for y in axes])

    # Accesses

    def start(self, buffer: str) -> str:
        return self.kernel.forms[buffer].start.replace("@", buffer)

    def element(self, buffer: str, index: str) -> str:
        if buffer == "h" or self.chance(0.65):
            return f"{buffer}[{index}]"
        start = self.start(buffer)
        ways = [f"*({start} + ({index}))", f"outOfLine({start}, {index})"]
        if self.kernel.forms[buffer].is_pointer:
            ways.append(f"element({start}, {index})")
        else:
            ways += [f"{buffer}.begin()[{index}]", f"element({buffer}, {index})"]
            ways.append(f"gpuc::view{{{buffer}}}[{index}]")
        return self.rng.choice(ways)

    def permuted(self, axis: Axis) -> Axis:
        """There is one permutation, so only the first axis that asks for it gets it."""
        self.kernel.permuted = self.kernel.permuted or axis
        if self.kernel.permuted != axis:
            return axis
        text = f"int(perm[{axis.from_zero()}])"
        return Axis(f"({text} % 512)" if self.kernel.confines_list else text, number(0), axis.count)

    def distinct(self, axes: list[Axis], used: bool) -> list[Axis]:
        """Axes that are meant to tell the same items apart. `used` is as for `bent`."""
        shaped: list[Axis] = []
        for axis in axes:
            if used and self.bend(0.15):
                shaped.append(self.permuted(axis))
            elif self.bend(0.4):
                shaped += self.bent(axis, gather=0.08, used=used)
            elif not self.chance(0.015):
                shaped.append(self.mirrored(axis) if self.chance(0.08) else axis)
        return shaped

    def free_from(self, buffer: str) -> Number:
        """The first element that no access has claimed."""
        origin = self.kernel.origin if buffer in ("a", "b") else 0
        return computed(max, number(origin), self.kernel.ends.get(buffer, number(origin)))

    def claim(self, buffers: list[str], axes: list[Axis], run: Number | None = None) -> str:
        """An index of written buffers, just beyond the part that other accesses have claimed."""
        ends = self.kernel.ends
        start = computed(max, self.free_from(buffers[0]), self.free_from(buffers[-1]))
        index = self.flat(self.distinct(axes, used=run is None), start, run)
        ends.update(dict.fromkeys(buffers, index.end))
        return index.text

    def anywhere(self, axes: list[Axis], run: Number | None = None) -> str:
        """An index that items may share."""
        shaped: list[Axis] = []
        for axis in axes:
            if self.chance(0.25):
                shaped += self.bent(axis, gather=0.4, used=run is None)
            elif self.chance(0.85):
                shaped.append(axis)
        return self.flat(shaped, number(self.kernel.origin), run).text

    def source(self) -> str:
        return "c" if "b" in self.targets or self.chance(0.6) else "b"

    def store(self, element: str) -> str:
        return f"{element} {'^=' if self.chance(0.15) else '='} int(s += 3);"

    def stencil(self, axes: list[Axis]) -> str:
        """Neighbours along one axis, with a guard at each edge or with a halo."""
        x, source = self.rng.choice(axes), self.source()
        guarded = self.chance(0.7)
        padded = Axis("@", x.lo, x.count) if guarded else Axis("@", x.lo - 1, x.count + 2)
        index = self.flat([padded if y is x else y for y in axes], number(0)).text
        first, last = self.spelled(x.lo), self.spelled(x.lo + x.count - 1)
        return " ".join(
            (f"if ({x.text} {test}) " if guarded else "")
            + self.load(self.element(source, index.replace("@", f"({x.text} {side} 1)")))
            for side, test in (("-", f"> {first}"), ("+", f"< {last}"))
        )

    def typed_loads(self, axes: list[Axis]) -> str:
        kind = self.rng.randrange(9)
        if kind < 4:
            return self.local_array(axes)
        if kind < 6:
            return self.table_read(axes)
        if kind == 6:
            return self.unset_number(self.condition(axes))
        count = self.rng.randint(1, 4)
        first = self.anywhere(axes, number(count))
        return self.load(self.part_of(self.start(self.source()), first, count, axes))

    def loads(self, axes: list[Axis]) -> str:
        """Reads of what the kernel does not write, or no other item sees."""
        if self.has_tables and self.chance(0.4):
            return self.row_loads(axes)
        if self.chance(0.4):
            return self.typed_loads(axes)
        kind = self.rng.randrange(12)
        if kind < 2 and axes:
            return self.stencil(axes)
        if kind < 4:
            loop = self.loop(axes)
            return loop.around(self.load(self.element(self.source(), self.anywhere(loop.axes))))
        if kind == 4 and axes:
            x, k = self.rng.choice(axes).from_zero(), self.name("k")
            head = f"for (int {k} = idx[{x}]; {k} < int(idx[{x} + 1]); ++{k})"
            return f"{head} {self.load(self.element(self.source(), k))}"
        if kind == 5 and "b" not in self.targets:
            pointer = f"({self.condition(axes)} ? {self.start('b')} : {self.start('c')})"
            return self.load(f"{pointer}[{self.anywhere(axes)}]")
        if kind == 6 and axes:
            return self.load(f"t[{self.rng.choice(axes).text} & 7]")
        return self.load(self.element(self.source(), self.anywhere(axes)))

    # Tables of rows

    def row(self, table: str, index: str) -> str:
        return f"{table}[{index}]" + (".values" if self.kernel.forms[table] == ROW_MEMBERS else "")

    def split(self, axes: list[Axis]) -> tuple[list[Axis], list[Axis]]:
        """An axis that chooses the row, if any does, and those that are left for the column."""
        if not axes or self.chance(0.1):
            return [], axes
        x = axes[0] if self.chance(0.7) else self.rng.choice(axes)
        return [x], [y for y in axes if y is not x]

    def row_loads(self, axes: list[Axis]) -> str:
        down, across = self.split(axes)
        if down and self.chance(0.3):
            down = self.bent(down[0], gather=0.5)
        row = self.row("f", self.flat(down, number(0)).text)
        if not self.kernel.forms["f"].is_pointer and self.chance(0.3):
            k = self.name("k")
            size = f"int({row}.size()) + {self.parameters.tied(number(0))}"
            return f"for (int {k} = 0; {k} < {size}; ++{k}) " + self.load(f"{row}[{k}]")
        return self.load(f"{row}[{self.flat(across, number(0)).text}]")

    def row_assignment(self, axes: list[Axis]) -> str:
        """Each item writes its own columns of a row, and may read the same of the next row."""
        self.kernel.written.add("g")
        down, across = self.split(axes)
        j = self.flat(self.distinct(down, used=True), number(0)).text
        row, is_pointer = self.row("g", j), self.kernel.forms["g"].is_pointer
        if not is_pointer and not across and "g" not in self.kernel.ends and self.chance(0.3):
            k = self.name("k")
            self.kernel.ends["g"] = number(16)
            head = f"for (int {k} = 0; {k} < int({row}.size()); ++{k})"
            return f"{head} {{ {self.loads(axes)} {self.store(f'{row}[{k}]')} }}"
        column = self.claim(["g"], across)
        beside = self.row("g", f"{j} + {self.some(0, 0, 0, 1)}")
        read = self.rng.choice((beside, self.row("f", j), "", ""))
        before = self.load(f"{read}[{column}]") if read else self.loads(axes)
        if self.chance(0.7):
            return f"{before} {self.store(f'{row}[{column}]')}"
        q, start = self.name("q"), row if is_pointer else f"{row}.data()"
        return f"auto {q} = {start}; {before} {self.store(f'{q}[{column}]')}"

    # Statements

    def target(self) -> str:
        buffer = self.rng.choice(self.targets)
        self.kernel.written.add(buffer)
        return buffer

    def assignment(self, axes: list[Axis]) -> str:
        buffer = self.target()
        index = self.claim([buffer], axes)
        parts = []
        for _ in range(self.rng.choice((0, 1, 1, 1, 2))):
            kind = self.rng.randrange(20)
            if kind < 3:
                parts.append(self.load(self.element(buffer, index)))
            elif kind < 5:
                neighbour = f"{index} + {self.some(-1, 0, 1, 1, 2)}"
                parts.append(self.load(self.element(buffer, neighbour)))
            elif kind < 7:
                parts.append(self.load(self.element(buffer, self.claim([buffer], axes))))
            elif kind < 12:
                # With the same index, the kernel also works in place.
                parts.append(self.load(self.element(self.source(), index)))
            else:
                parts.append(self.loads(axes))
        parts.append(self.store(self.element(buffer, index)))
        if self.bend(0.1):
            tested = self.rng.choice((buffer, self.source()))
            near = index if self.chance(0.7) else f"{index} + 1"
            return f"if (int({self.element(tested, near)}) & 4) {{ {' '.join(parts)} }}"
        return " ".join(parts)

    def red_black(self, axes: list[Axis]) -> str:
        """Items of one colour read those of the other."""
        buffer = self.target()
        index = self.flat(axes, self.free_from(buffer) + 1)
        self.kernel.ends[buffer] = index.end + 1
        colour = f"(({' + '.join(x.text for x in axes)}) & 1) == {self.some(0, 1)}"
        reads = " ".join(self.load(f"{buffer}[{index.text} {side} 1]") for side in "-+")
        return f"if ({colour}) {{ {reads} {self.store(f'{buffer}[{index.text}]')} }}"

    def either_buffer(self, axes: list[Axis]) -> str:
        self.kernel.written |= {"a", "b"}
        q, index = self.name("q"), self.claim(["a", "b"], axes)
        choice = f"auto {q} = {self.condition(axes)} ? {self.start('a')} : {self.start('b')};"
        return f"{choice} {self.loads(axes)} {self.store(f'{q}[{index}]')}"

    def fields(self, axes: list[Axis]) -> str:
        self.kernel.written.add("r")
        index = self.claim(["r"], axes)
        first, second = (
            f".z[{self.within(2, axes)}]" if self.bend(0.4) else self.rng.choice(FIELDS)
            for _ in range(2)
        )
        read = f"r[{index} + {self.some(0, 1, 1)}]{first}"
        return f"{self.load(read)} {self.store(f'r[{index}]{second}')}"

    def captured_array(self, axes: list[Axis]) -> str:
        self.kernel.written.add("h")
        self.kernel.capture = "&"
        return f"{self.loads(axes)} {self.store(self.element('h', self.claim(['h'], axes)))}"

    def view(self, axes: list[Axis]) -> str:
        self.kernel.written.add("cells")
        counts = [self.parameters.tied(x.count, least=1) for x in axes]
        los = [self.spelled(x.lo) for x in axes]
        ranges = ", ".join(f"gpuc::range{{{lo}, {lo + n}}}" for lo, n in zip(los, counts))
        layout = self.rng.choice(("", "gpuc::column_major, "))
        self.kernel.setup = f"gpuc::view v(cells, {layout}{ranges}); "
        self.kernel.ends["cells"] = counts[0] * counts[1]
        x, y = (axis.text for axis in axes)
        beside = f"v({x}, {y} + {self.some(0, 0, 1)})"
        row = f"v.subview({x}, gpuc::all)[{y} + {self.some(0, 0, 1)}]"
        cell = f"v.subview(gpuc::all, gpuc::range{{{y}, {y} + 1}})({x}, {self.some(0, 0, 0, 1)})"
        read = self.rng.choice((f"v({x}, {y})", f"v({y}, {x})", beside, row, cell))
        before = self.load(read) if self.chance(0.5) else self.loads(axes)
        return f"{before} {self.store(f'v({x}, {y})')}"

    def atomic(self, axes: list[Axis]) -> str:
        buffer = self.target()
        index = self.claim([buffer], [x for x in axes if self.chance(0.4)])
        if axes and self.bend(0.5):
            bins = self.flat(self.bent(self.rng.choice(axes), 0.8), self.kernel.ends[buffer])
            index, self.kernel.ends[buffer] = bins.text, bins.end
        before = self.load(f"{buffer}[{index}]") if self.chance(0.12) else self.loads(axes)
        update = "fetch_add(int(s | 1), std::memory_order_relaxed)"
        return f"{before} std::atomic_ref<int>({self.element(buffer, index)}).{update};"

    def append(self, axes: list[Axis]) -> str:
        """Items take slots from a counter. What a slot gets does not depend on their order."""
        self.kernel.written |= {"tally", "slots"}
        self.kernel.affine = False
        q, width = self.name("q"), self.rng.choice((1, 1, 1, 2))
        step = self.rng.choice((number(width),) * 6 + (number(width - 1), number(width + 1)))
        if self.chance(0.1):
            step = self.parameters.tied(number(width), least=0)
        taken = self.rng.choice(
            (
                f"gpuc::atomic_add(tally[0], {step})",
                f"std::atomic_ref<int>(tally[0]).fetch_add({step}, std::memory_order_relaxed)",
            )
        )
        puts = " ".join(f"slots[{q} + {k}] = 3 * ({q} + {k});" for k in range(width))
        return f"if ({self.condition(axes)}) {{ const int {q} = {taken}; {puts} }}"

    def flag(self, axes: list[Axis]) -> str:
        """Items store a constant to elements that they share, and some may read or change that."""
        buffer = self.target()
        index = self.claim([buffer], [x for x in axes if self.chance(0.25)])
        text = f"if ({self.condition(axes)}) {self.element(buffer, index)} = 0x1;"
        if self.chance(0.3):
            text += f" else {buffer}[{index} + {self.some(0, 1)}] = 0x{self.rng.choice((1, 2))};"
            self.kernel.ends[buffer] += 1
        if self.chance(0.15):
            return f"{self.load(f'{buffer}[{index}]')} {text} {self.assignment(axes)}"
        return text

    def chase(self, axes: list[Axis]) -> str:
        """An item stores an index, and writes through the one that it reads back."""
        self.kernel.written |= {"a", "b"}
        self.kernel.affine = False
        own, other = self.claim(["a"], axes), self.claim(["b"], axes)
        stored = f"a[{own} + {self.parameters.tied(number(0))}]"
        return f"a[{own}] = int({other}); {self.store(f'b[int({stored})]')}"

    def walk(self, axes: list[Axis]) -> str:
        """Each item fills a run of elements, with something that it carries along."""
        buffer, k, q = self.target(), self.name("k"), self.name("q")
        n = self.some(1, 2, 3, 4, least=0)
        count = f"for (int {k} = 0; {k} < {n}; ++{k})"
        start = self.start(buffer)
        if not self.kernel.forms[buffer].is_pointer and self.chance(0.5):
            start = f"{buffer}.begin()"
        before = self.loads(axes) + " " if self.chance(0.4) else ""
        kind = self.rng.randrange(5)
        if kind == 0:
            first = f"auto {q} = {start} + ({self.claim([buffer], axes, n)}), {k} = {q} + {n}"
            test = f"{q} {self.rng.choice(('!=', '<'))} {k}"
            return f"for ({first}; {test}; ++{q}) {{ {before}{self.store(f'*{q}')} }}"
        if kind == 1:
            step = self.some(1, 2, 3)
            first = f"auto {q} = {start} + ({self.claim([buffer], axes, n * step)});"
            # A step after the last element could leave the buffer, which is undefined.
            return f"{first} {count} {{ if ({k}) {q} += {step}; {before}{self.store(f'*{q}')} }}"
        if kind == 2:
            first = f"auto {q} = {start} + ({self.claim([buffer], axes, n)});"
            return f"{first} {count} {{ {before}{self.store(f'*{q}++')} }}"
        if kind == 3:
            more = self.some(1, 2, 3)
            nested = self.chance(0.4)
            index = self.claim([buffer], axes, n * more if nested else n + more)
            put = self.store(f"{buffer}[{q}++]")
            skip = f"if ({self.datum(axes)} >> {k} & 1) continue; " if self.bend(0.3) else ""
            second = f"for (int {k}b = 0; {k}b < {more}; ++{k}b) {put}"
            loops = f"{{ {skip}{second} }}" if nested else f"{{ {skip}{before}{put} }} {second}"
            cursor = self.kernel.index_type.replace("short", "int")
            return f"{cursor} {q} = {index}; {count} {loops}"
        put = self.store(f"{buffer}[{self.claim([buffer], axes, n + 1)} + {k}]")
        leave = f"if ({self.datum(axes)} >> {k} & 1) break; " if self.bend(0.4) else ""
        body = leave + (put if self.chance(0.6) else self.load(f"{self.source()}[{k}]"))
        return f"int {k} = 0; for (; {k} < {n}; ++{k}) {{ {body} }} {before}{put}"

    def block(self, axes: list[Axis]) -> str:
        """A copy does not store `s`. With a variable length, it makes no other access dead."""
        self.has_block = True
        buffer, n = self.target(), self.parameters.free((0, 1, 2, 3, 4, 5), least=0)
        length, room = str(n), n
        if axes and self.chance(0.25):
            x = self.rng.choice(self.kernel.axes)
            length, room = f"(int({x.from_zero()}) + {n})", x.count + n - 1
        to = f"{self.start(buffer)} + ({self.claim([buffer], axes, room)})"
        kind = self.rng.randrange(5)
        if kind == 0:
            return f"std::fill({to}, {to} + {length}, int(s));"
        if kind == 1:
            return f"std::memset({to}, 1, {length} * sizeof(int));"
        origin = f"{self.start(self.source())} + ({self.anywhere(axes, room)})"
        if kind == 2:
            return f"std::memmove({to}, {origin}, {length} * sizeof(int));"
        self.kernel.may_overlap = False
        if kind == 3:
            return f"std::memcpy({to}, {origin}, {length} * sizeof(int));"
        return f"std::copy({origin}, {origin} + {length}, {to});"

    def switch(self, axes: list[Axis]) -> str:
        x = self.rng.choice(axes)
        if self.bend(0.5):
            value = self.rng.choice((f"{x.from_zero()} % 3", f"{self.datum(axes)} & 3"))
            pinned = axes
        elif self.chance(0.5):
            value, pinned = str(self.parameters.free((0, 1, 2))), axes
        else:
            value, pinned = x.from_zero(), [y for y in axes if y is not x]
        first, second, rest = (self.statement(scope, 0) for scope in (pinned, pinned, axes))
        cases = f"case 0: {{ {first} }} {self.rng.choice(('break; ', 'break; ', ''))}"
        return f"switch ({value}) {{ {cases}case 1: {{ {second} }} break; default: {{ {rest} }} }}"

    def statement(self, axes: list[Axis], depth: int) -> str:
        if depth and self.chance(0.22):
            condition, narrowed = self.guard(axes)
            text = f"if ({condition}) {{ {self.statement(narrowed, depth - 1)} }}"
            return f"{text} else {{ {self.statement(axes, 0)} }}" if self.chance(0.2) else text
        if depth and self.chance(0.27):
            loop = self.loop(axes)
            return loop.around(self.statement(loop.axes, depth - 1))
        if depth and axes and self.chance(0.04):
            return self.switch(axes)
        if axes and self.bend(0.05):
            return self.red_black(axes)
        weights: dict[Callable[[list[Axis]], str], float] = {
            self.assignment: 20,
            self.walk: 5,
            self.atomic: 3,
            self.fields: 2,
            self.captured_array: 1,
            self.block: 0 if self.has_block else 4,
            self.either_buffer: 5 if "b" in self.targets else 0,
            self.view: 12 if len(axes) == 2 and not self.kernel.setup else 0,
            self.row_assignment: 45 if self.has_tables else 0,
            self.append: 3 if self.irregular and "slots" not in self.kernel.written else 0,
            self.flag: 2,
            self.chase: 1 if self.irregular and "b" in self.targets else 0,
        }
        return self.rng.choices(list(weights), list(weights.values()))[0](axes)
