"""Makes random OpenMP programs whose results do not depend on how their iterations are shared out.

A program is one function. It changes the arrays and the numbers of a `State`, which
openmp_state.h then sums up. All arithmetic is unsigned, or on small whole numbers, so it is exact
in any order. A program that is `serial` has a loop that is right only with one thread.
"""

import random
from dataclasses import dataclass, field

# This is the length of the short arrays in openmp_state.h.
BINS = 97

LOOPS = ["parallel for", "parallel for", "parallel for simd", "parallel loop"]
TARGETS = [
    "target teams distribute parallel for",
    "target teams distribute parallel for simd",
    "target teams loop",
    "target parallel for",
]
SCHEDULES = ["static", "static, 3", "dynamic", "dynamic, 5", "guided", "auto"]
COUNTERS = ["int", "int", "int", "long", "unsigned", "std::size_t", "short", "unsigned char"]


@dataclass
class Level:
    """One loop. `position` is an expression that counts its iterations from 0."""

    header: str
    position: str
    count: int
    # These are set if the counter is declared before the loop.
    counter: str = ""
    declaration: str = ""
    is_integer: bool = True


@dataclass
class Loop:
    """What the parts of a loop's body add to the code around it."""

    kind: str
    clauses: list[str] = field(default_factory=list)
    before: list[str] = field(default_factory=list)
    body: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    has_integers: bool = True

    @property
    def is_plain(self) -> bool:
        """Whether it takes all clauses, and any directive within it."""
        return self.kind in ("parallel for", "for")


class Program:
    def __init__(self, seed: int, number: int) -> None:
        self.random = random.Random(f"{seed}/{number}")
        self.number = number
        self.names = 0
        self.serial = False
        # True if a loop may stay on the host, at least with one thread.
        self.may_stay = False

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def name(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    def bound(self, value: int) -> str:
        """Returns a number, which the compiler may or may not know."""
        return self.random.choice([f"{value}", f"(zero + {value})", f"(s.zero + {value})"])

    def integer_level(self, count: int, may_share: bool) -> Level:
        pick = self.random.choice
        kind, i = pick(COUNTERS), self.name("i")
        step = pick([1, 1, 1, 1, 2, 3])
        if kind == "unsigned char" and count * step > 200:
            kind = "int"
        low = pick([4, 7] if "unsigned" in kind or "size_t" in kind else [0, 0, -5, 4])
        high = low + (count - 1) * step
        slack = self.random.randrange(1, step + 1)
        rises = self.chance(0.7)
        first, last, sign = (low, high, 1) if rises else (high, low, -1)
        strict, loose = ("<", "<=") if rises else (">", ">=")
        tests = [(strict, last + sign * slack), (loose, last + sign * (slack - 1))]
        if step == 1:
            tests.append(("!=", last + sign))
        operator, limit = pick(tests)
        end = f"({kind}){self.bound(limit)}"
        mirrored = operator.translate(str.maketrans("<>", "><"))
        test = pick([f"{i} {operator} {end}", f"{i} {operator} {end}", f"{end} {mirrored} {i}"])
        plus = "+" if rises else "-"
        amount = f"{step}" if operator == "!=" or self.chance(0.7) else f"(zero + {step})"
        steps = [f"{i} {plus}= {amount}", f"{i} = {i} {plus} {amount}"]
        if rises:
            steps.append(f"{i} = {amount} + {i}")
        if step == 1:
            steps += [f"{plus}{plus}{i}", f"{i}{plus}{plus}"] * 3
        distance = f"(long){i} - {first}" if rises else f"{first} - (long){i}"
        level = Level("", f"(({distance}) / {step})", count)
        if may_share and self.chance(0.25):
            level.counter, level.declaration = i, f"{kind} {i} = 9;"
        start = f"{'' if level.counter else kind} {i} = {self.bound(first)}"
        level.header = f"for ({start}; {test}; {pick(steps)})"
        return level

    def iterator_level(self, count: int) -> Level:
        """Steps through `order`, whose elements are their own positions."""
        p = self.name("p")
        header = self.random.choice(
            [
                f"for (const unsigned *{p} = order; {p} < order + {count}; ++{p})",
                f"for (const unsigned *{p} = order + {count}; {p} > order; {p} -= 1)",
                f"for (auto {p} = s.order.begin(); {p} != s.order.begin() + {count}; {p}++)",
                f"for (const unsigned &{p} : Part{{order, order + {count}}})",
                f"for (auto {p} : Part{{order, order + {count}}})",
            ]
        )
        position = p if " : " in header else f"{p}[-1]" if "-=" in header else f"*{p}"
        return Level(header, f"(long){position}", count, is_integer=False)

    def value(self) -> str:
        return self.random.choice(
            ["in[k]", "in[(k * 7 + 3) % size]", "(unsigned)k", "mix(in[k], 5)", "in[in[k] % size]"]
        )

    def add_store(self, loop: Loop) -> None:
        loop.body.append(
            self.random.choice(
                [
                    f"a[k] = {self.value()} + 3;",
                    f"a[k] = a[k] * 3 + {self.value()};",
                    f"if ({self.value()} % 3 == 0) a[k] ^= 77; else b[k] += 1;",
                    f"b[k] += {self.value()} % 64;",
                    f"s.scattered[s.shuffle[k]] += {self.value()};",
                    "for (int q = 0; q < 3; ++q) a[k] += in[(k + q) % size];",
                ]
            )
        )

    def add_skip(self, loop: Loop) -> None:
        loop.body += [f"if ({self.value()} % 4 == 0) continue;", "a[k] += 11;"]

    def add_private(self, loop: Loop) -> None:
        t = self.name("t")
        loop.clauses.append(f"private({t})")
        # On the host, Clang's vectoriser lets the lanes of a simd loop share a private array.
        if self.chance(0.7) or "simd" in loop.kind:
            loop.before.append(f"unsigned {t} = 5;")
            loop.body.append(f"if (k % 2) {t} = {self.value()}; else {t} = 8; a[k] += {t};")
            loop.after.append(f"s.note({t});")
        else:
            loop.before.append(f"unsigned {t}[3];")
            loop.body.append(f"for (int q = 0; q < 3; ++q) {t}[q] = in[k] + q; a[k] += {t}[k % 3];")
            self.may_stay = True

    def add_firstprivate(self, loop: Loop) -> None:
        f = self.name("f")
        declaration, use = self.random.choice(
            [
                (f"unsigned {f} = in[1];", f),
                (f"unsigned {f}[3] = {{in[0], 2, in[2]}};", f"{f}[k % 3]"),
                (f"Pair {f}{{in[3], 4}};", f"{f}.key + {f}.index"),
            ]
        )
        loop.before.append(declaration)
        loop.clauses.append(f"firstprivate({f})")
        loop.body.append(f"a[k] += {use};")

    def add_lastprivate(self, loop: Loop) -> None:
        last = self.name("l")
        loop.before.append(f"unsigned {last} = 1;")
        loop.clauses.append(f"lastprivate({last})")
        loop.body.insert(0, f"{last} = {self.value()} + 2;")
        loop.after.append(f"s.note({last});")

    def add_reduction(self, loop: Loop) -> None:
        r, v = self.name("r"), self.value()
        kind, operator, update = self.random.choice(
            [
                ("unsigned", "+", f"{r} += {v};"),
                ("unsigned long", "+", f"{r} = {r} + {v} + 1;"),
                ("int", "+", f"if ({v} % 2) ++{r};"),
                ("unsigned char", "+", f"{r} -= {v};"),
                ("double", "+", f"{r} += {v} % 100;"),
                ("float", "+", f"{r} = {v} % 8 + {r};"),
                ("unsigned", "*", f"{r} *= {v} | 1;"),
                ("unsigned", "&", f"{r} &= {v} | 0xfffffff5;"),
                ("long", "|", f"{r} |= 1L << {v} % 40;"),
                ("unsigned", "^", f"{r} = {r} ^ {v};"),
                ("bool", "&&", f"{r} = {r} && {v} % 300 != 0;"),
                ("int", "||", f"{r} = {r} || {v} % 300 == 0;"),
                ("int", "min", f"{r} = std::min({r}, (int)({v} % 9000) - 50);"),
                ("short", "max", f"if ((short)({v}) > {r}) {r} = (short)({v});"),
                ("double", "max", f"{r} = std::fmax({r}, -1.0 - {v} % 999);"),
                ("float", "min", f"{r} = {r} < (float)({v} % 99) ? {r} : (float)({v} % 99);"),
            ]
        )
        start = {"min": "900", "max": "-900", "&": "~0U", "&&": "true", "||": "0"}.get(operator, "3")
        loop.before.append(f"{kind} {r} = {start};")
        loop.clauses.append(f"reduction({operator} : {r})")
        loop.body.append(update)
        loop.after.append(f"s.note((long){r});")

    def add_array_reduction(self, loop: Loop) -> None:
        h, v = self.name("h"), self.value()
        length = self.random.choice([3, 8, 20, BINS])
        first = self.random.choice([0, 0, 1])
        kind = self.random.choice(["unsigned", "float"])
        loop.before.append(f"{kind} {h}_all[{length}] = {{1, 2}}; {kind} *{h} = {h}_all;")
        if first == 0 and self.chance(0.4):
            item = h = f"{h}_all"
        else:
            item = f"{h}[{first}:{self.bound(length - first)}]"
        element = f"{h}[{first} + in[k] % {length - first}]"
        updates = [("+", f"{element} += {v} % 8;"), ("+", f"{element}++;")]
        if kind == "unsigned":
            updates += [("^", f"{element} = {element} ^ {v};"), ("max", f"{element} = std::max({element}, {v});")]
        operator, update = self.random.choice(updates)
        loop.clauses.append(f"reduction({operator} : {item})")
        loop.body.append(update)
        loop.after.append(f"for (int q = 0; q < {length}; ++q) s.note((long){h}[q]);")
        self.may_stay = True

    def add_declared_reduction(self, loop: Loop) -> None:
        r = self.name("r")
        loop.before.append(f"Pair {r}{{4000000000U, 1}};")
        loop.clauses.append(f"reduction({self.random.choice(['least', 'least_from'])} : {r})")
        loop.body.append(f"{r} = lesser({r}, Pair{{{self.value()} % 50, (unsigned)k}});")
        loop.after.append(f"s.note({r}.key); s.note({r}.index);")
        self.may_stay = True

    def add_atomic(self, loop: Loop) -> None:
        v, x = self.value(), f"[in[k] % {BINS}]"
        clause, statement = self.random.choice(
            [
                ("", f"sums{x} += {v};"),
                ("update", f"sums{x}--;"),
                ("", f"sums{x} = {v} + sums{x};"),
                ("", f"s.bits{x} ^= {v};"),
                ("relaxed", f"s.products{x} *= {v} | 1;"),
                ("", f"s.weights{x} -= {v} % 16;"),
                ("write", f"s.flags{x} = 3;"),
                ("compare", f"if (s.highs{x} < {v}) {{ s.highs{x} = {v}; }}"),
                ("compare", f"s.highs{x} = {v} > s.highs{x} ? {v} : s.highs{x};"),
                ("compare", f"if ({v} < a[k]) {{ a[k] = {v}; }}"),
                ("compare", f"a[k] = a[k] > {v} ? {v} : a[k];"),
                ("capture", "old = a[k]++;"),
                ("capture", f"old = a[k] -= {v};"),
                ("capture", f"{{ old = a[k]; a[k] = {v} - a[k]; }}"),
                ("capture", "{ a[k] >>= 1; old = a[k]; }"),
                ("capture", f"{{ old = a[k]; a[k] = {v}; }}"),
                ("read", "old = a[k];"),
            ]
        )
        directive = f"\n#pragma omp atomic {clause}\n{statement}"
        called = f"b[k] += count(s.tallies{x}) * 0;"
        loop.body.append(called if self.chance(0.15) else f"{{ unsigned old = 0; {directive} b[k] += old % 32; }}")
        self.may_stay = True

    def add_simd(self, loop: Loop) -> None:
        loop.body.append(
            "{ unsigned sum = 1, term = 6;\n#pragma omp simd reduction(+ : sum) private(term)\n"
            "for (int q = 0; q < zero + 5; ++q) { term = in[(k + q) % size]; sum += term; }"
            " a[k] += sum + term; }"
        )

    def add_host_only(self, loop: Loop) -> None:
        statements = [
            "\n#pragma omp critical\ns.total += in[k];",
            "a[k] += omp_get_thread_num() < omp_get_num_threads();",
            "s.shares[omp_get_thread_num()] += in[k];",
            "{ std::vector<unsigned> own(2, in[k]); a[k] += own[1]; }",
            "addLocked(s.total, in[k]);",
        ]
        loop.body.append(self.random.choice(statements))
        self.may_stay = True

    def add_serial(self, loop: Loop) -> None:
        """Adds what only the order of a single thread makes right."""
        t = self.name("t")
        declaration, clause, statement = self.random.choice(
            [
                ("", "", "a[k + 1] += a[k];"),
                ("", "", f"sums[in[k] % {BINS}] = sums[in[k] % {BINS}] * 3 + 1;"),
                ("", "", "a[a[k] % size] += 5;"),
                ("", "", "s.total = s.total * 5 + in[k];"),
                ("", "", "{ unsigned slot;\n#pragma omp atomic capture\nslot = s.total++; a[k] += slot; }"),
                (f"unsigned {t} = 2;", f"firstprivate({t})", f"a[k] += {t}++;"),
                (f"unsigned {t} = 2;", f"firstprivate({t})", f"a[k] += advance({t});"),
                (f"unsigned {t} = 0;", f"reduction(+ : {t})", f"{t} += in[k]; a[k] += {t};"),
                (f"unsigned {t} = 0;", f"reduction(+ : {t})", f"{t} = {t} * 3 + in[k];"),
                (f"unsigned {t} = 0;", f"reduction(max : {t})", f"{t} = in[k];"),
            ]
        )
        loop.before.append(declaration)
        loop.clauses.append(clause)
        loop.body.append(statement)
        loop.after.append(f"s.note({t});" if declaration else "")
        self.serial = self.may_stay = True

    def add_inner_dependence(self, loop: Loop, inner: Level) -> None:
        """Adds what is right only if the innermost loop runs in order."""
        row = f"(k - {inner.position})"
        loop.body.append(
            self.random.choice(
                [
                    f"a[{row}] = a[{row}] * 3 + in[k];",
                    f"if ({inner.position} > 0) a[k] += a[k - 1];",
                    f"a[{row} + in[k] % {max(inner.count, 1)}] = (unsigned)k;",
                    "if (in[k] % 9 == 0) break;\na[k] += 1;",
                    f"{{ unsigned slot;\n#pragma omp atomic capture\nslot = a[{row}]++; b[k] += slot % 8; }}",
                ]
            )
        )
        self.may_stay |= "atomic" in loop.body[-1]

    def fill(self, loop: Loop, is_empty: bool) -> None:
        parts = [self.add_store] * 3 + [self.add_private, self.add_reduction, self.add_reduction]
        if "loop" not in loop.kind:
            parts += [self.add_firstprivate, self.add_atomic, self.add_simd]
        if loop.is_plain:
            parts += [self.add_array_reduction, self.add_declared_reduction]
            parts += [self.add_host_only] * self.chance(0.4)
        if "loop" not in loop.kind and loop.has_integers and not is_empty:
            parts.append(self.add_lastprivate)
        for _ in range(self.random.randint(1, 3)):
            self.random.choice(parts)(loop)
        if self.chance(0.15):
            self.add_skip(loop)

    def levels(self, kind: str) -> tuple[list[Level], int]:
        """Returns a nest, and how many of its loops the directive names."""
        pick = self.random.choice
        counts = [pick([1, 2, 5, 12, 15]) for _ in range(pick([1, 1, 2, 2, 3]))]
        if len(counts) == 1:
            counts = [pick([1, 7, 64, 200, 1000])]
        if self.chance(0.04):
            counts[self.random.randrange(len(counts))] = 0
        named = self.random.randint(1, len(counts)) if self.chance(0.5) else 1
        if named == 1 and kind in ("parallel for", "for") and self.chance(0.25):
            outer = self.iterator_level(counts[0])
        else:
            outer = self.integer_level(counts[0], True)
        return [outer] + [self.integer_level(count, True) for count in counts[1:]], named

    def loop(self, kind: str) -> tuple[Loop, str]:
        levels, named = self.levels(kind)
        loop = Loop(kind, has_integers=levels[0].is_integer)
        is_empty = any(level.count == 0 for level in levels)
        if named < len(levels) and loop.is_plain and self.chance(0.35):
            self.add_inner_dependence(loop, levels[-1])
        else:
            self.fill(loop, is_empty or named < len(levels))
        if kind == "parallel for" and self.chance(0.15):
            self.add_serial(loop)
        for depth, level in enumerate(levels):
            loop.before.append(level.declaration)
            if level.counter and depth >= named:
                loop.clauses.append(f"private({level.counter})")
            elif level.counter and "loop" not in kind and not is_empty:
                loop.clauses += [f"lastprivate({level.counter})"] * self.chance(0.5)
                loop.after.append(f"s.note({level.counter});")
        loop.clauses += [f"collapse({named})"] * (named > 1)
        has_last = any("lastprivate" in clause for clause in loop.clauses)
        self.may_stay |= has_last and kind.startswith("target")
        if "for" in kind and self.chance(0.3):
            # Under the other schedules, LLVM's runtime now and then loses the last values.
            is_static = has_last or ("simd" in kind and any(level.counter for level in levels))
            schedule = self.random.choice(SCHEDULES[:2] if is_static else SCHEDULES)
            loop.clauses.append(f"schedule({schedule})")
        if kind.startswith("parallel") and self.chance(0.15):
            loop.clauses.append(f"if (zero == {self.random.choice([0, 0, 1])})")
            self.may_stay |= "1" in loop.clauses[-1]
        if kind.startswith("parallel") and not self.serial and self.chance(0.1):
            loop.clauses.append(f"num_threads({self.bound(self.random.choice([1, 2]))})")
        if kind.startswith("target"):
            loop.clauses += ["map(tofrom : a[0:size], b[0:size], s) map(to : in[0:size])"]
        self.random.shuffle(loop.clauses)

        text, index = f"#pragma omp {kind} {' '.join(loop.clauses)}\n", "0"
        for depth, level in enumerate(levels):
            index = f"({index} * {max(level.count, 2)} + {level.position})"
            text += level.header + " {\n"
            if named <= depth + 1 < len(levels) and self.chance(0.3):
                row = self.name("row")
                text, index = f"{text}const long {row} = {index};\n", row
        return loop, f"{text}const long k = {index};\n" + "\n".join(loop.body) + "\n}" * len(levels) + "\n"

    def region(self) -> tuple[list[Loop], str]:
        loops: list[Loop] = []
        text = "unsigned common = in[2] % 7, scratch;\n"
        for _ in range(self.random.randint(1, 3)):
            loop, code = self.loop(self.random.choice(["for", "for", "for simd"]))
            loops.append(loop)
            use = self.random.choice(["", "b[k] += common;", "scratch = in[k] % 9; b[k] += scratch;"])
            start, _, rest = code.partition("const long k = ")
            code = start + "const long k = " + rest.replace(";\n", f";\n{use}\n", 1)
            text += self.random.choice(
                [
                    code,
                    f"if (common != 3) {{\n{code}}}\n",
                    f"for (int turn = 0; turn < 2; ++turn) {{\ncommon += turn;\n{code}}}\n",
                    f"{code}#pragma omp single\ns.total += a[0];\n",
                    f"{code}#pragma omp barrier\n",
                    code.replace("\n", " nowait\n", 1) + "#pragma omp barrier\n",
                ]
            )
        return loops, f"#pragma omp parallel\n{{\n{text}}}\n"

    def text(self) -> str:
        if self.chance(0.2):
            loops, code = self.region()
        else:
            loop, code = self.loop(self.random.choice(TARGETS if self.chance(0.15) else LOOPS))
            loops = [loop]
        before = "\n".join(line for loop in loops for line in loop.before if line)
        after = "\n".join(line for loop in loops for line in loop.after if line)
        is_template = self.chance(0.15)
        return (
            f"{'template <class> ' * is_template}void body{self.number}(State &s) {{\n"
            "int zero = s.zero;\nconst unsigned *in = s.in.data(), *order = s.order.data();\n"
            "unsigned *a = s.a.data(), *sums = s.sums.data();\ndouble *b = s.b.data();\n"
            f"{before}\n{code}{after}\n}}\n"
            f"const Registration program{self.number}({self.number}, {str(self.serial).lower()}, "
            f"body{self.number}{'<int>' * is_template});\n"
        )
