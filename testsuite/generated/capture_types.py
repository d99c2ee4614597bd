"""Random flat C++ types, and the statements that visit their fields."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

# Arrays up to this length are visited whole with constant indices; longer ones are sampled.
SHORT_ARRAY = 4

# Each type with its size, which is also its alignment.
INTEGERS = {
    "char": 1,
    "unsigned char": 1,
    "short": 2,
    "char16_t": 2,
    "int": 4,
    "unsigned": 4,
    "wchar_t": 4,
    "long": 8,
    "unsigned long long": 8,
    "__int128": 16,
    "unsigned __int128": 16,
}
SCALARS = INTEGERS | {
    "bool": 1,
    "std::byte": 1,
    "SmallEnum": 1,
    "WideEnum": 8,
    "_Float16": 2,
    "float": 4,
    "double": 8,
}


@dataclass(frozen=True)
class Leaf:
    """One scalar: `get` is an expression, and `put` a statement with {} for the new value."""

    scalar: str
    get: str
    put: str
    # The counter and the length of each loop round it, outermost first.
    loops: tuple[tuple[str, int], ...]


@dataclass(frozen=True)
class Place:
    """An object within the captured one, and how arrays on the way are indexed."""

    path: str
    constant_indices: bool
    loops: tuple[tuple[str, int], ...] = ()

    def at(self, path: str) -> Place:
        return Place(path, self.constant_indices, self.loops)

    def elements(self, length: int) -> Iterator[Place]:
        if self.constant_indices:
            indices = range(length) if length <= SHORT_ARRAY else (0, length // 2, length - 1)
            for index in indices:
                yield self.at(f"{self.path}[{index}]")
        else:
            counter = f"i{len(self.loops)}"
            path = f"{self.path}[({counter} + shift) % {length}]"
            yield Place(path, False, (*self.loops, (counter, length)))


@dataclass(frozen=True)
class Type:
    name: str
    # Never below the true alignment, so that an alignas of at least this is well formed.
    alignment: int
    leaves: Callable[[Place], Iterator[Leaf]]


@dataclass
class Struct:
    name: str
    head: str
    members: list[str] = field(default_factory=list)
    # The positions in `members` of those that hold data.
    fields: list[int] = field(default_factory=list)
    pack: int | None = None

    def __str__(self) -> str:
        body = "".join(f"{'' if m.startswith('#') else '  '}{m}\n" for m in self.members)
        text = f"{self.head} {{\n{body}}};"
        return f"#pragma pack(push, {self.pack})\n{text}\n#pragma pack(pop)" if self.pack else text


def scalar_type(name: str) -> Type:
    def leaves(place: Place) -> Iterator[Leaf]:
        yield Leaf(name, place.path, place.path + " = {}", place.loops)

    return Type(name, SCALARS[name], leaves)


def complex_type(part: str) -> Type:
    def leaves(place: Place) -> Iterator[Leaf]:
        for accessor in (f"{place.path}.real", f"{place.path}.imag"):
            yield Leaf(part, accessor + "()", accessor + "({})", place.loops)

    return Type(f"std::complex<{part}>", SCALARS[part], leaves)


def array_type(template: str, element: Type, length: int) -> Type:
    def leaves(place: Place) -> Iterator[Leaf]:
        for inner in place.elements(length):
            yield from element.leaves(inner)

    return Type(f"{template}<{element.name}, {length}>", element.alignment, leaves)


def record_type(name: str, alignment: int, parts: list[tuple[str, Type]]) -> Type:
    """Each part comes with the pattern that leads from the record's path to its own."""

    def leaves(place: Place) -> Iterator[Leaf]:
        for pattern, part in parts:
            yield from part.leaves(place.at(pattern.format(place.path)))

    return Type(name, max(alignment, *(part.alignment for _, part in parts)), leaves)


def empty_type(tag: int) -> Type:
    return Type(f"Empty<{tag}>", 1, lambda _: iter(()))


class TypeMaker:
    """Makes types. `structs` collects their definitions, each after those that it uses."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.structs: list[Struct] = []
        self.names = 0

    def captured(self, large: bool) -> Type:
        if not large and self.chance(0.2):
            return self.library(2)
        return self.struct(2, large=large)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def number(self) -> int:
        self.names += 1
        return self.names

    def scalar(self) -> Type:
        return scalar_type(self.rng.choice(list(SCALARS)))

    def element(self, depth: int, misaligned: bool = False) -> Type:
        """The library's types are reached through references, so they must not be misaligned."""
        if depth <= 0 or self.chance(0.5):
            return self.scalar()
        if misaligned or self.chance(0.5):
            return self.struct(depth - 1, misaligned=misaligned)
        return self.library(depth)

    def library(self, depth: int) -> Type:
        kind = self.rng.choice(("pair", "tuple", "array", "complex"))
        if kind == "complex":
            return complex_type(self.rng.choice(("float", "double")))
        if kind == "array":
            return array_type("std::array", self.element(depth - 1), self.rng.randint(1, 5))
        count = 2 if kind == "pair" else self.rng.randint(1, 4)
        types = [self.element(depth - 1) for _ in range(count)]
        if kind == "pair":
            patterns = ["{}.first", "{}.second"]
        else:
            if self.chance(0.3):
                types.insert(self.rng.randint(0, count), empty_type(self.number()))
            patterns = [f"std::get<{k}>({{}})" for k in range(len(types))]
        name = f"std::{kind}<{', '.join(t.name for t in types)}>"
        return record_type(name, 1, list(zip(patterns, types)))

    def large_array(self, misaligned: bool) -> Type:
        """More than 32 KiB, and so more than a GPU takes as parameters."""
        element = self.scalar()
        length = self.rng.randint(33_000, 70_000) // SCALARS[element.name]
        template = "Array" if misaligned or self.chance(0.5) else "std::array"
        return array_type(template, element, length)

    def alignment_above(self, natural: int) -> int:
        return self.rng.choice([1 << k for k in range(8) if 1 << k >= natural])

    def filler(self, empty_tag: int) -> str:
        """A member that takes part in the layout and holds nothing that is read."""
        name = f"unused{self.number()}"
        return self.rng.choice(
            (
                f"Empty<{empty_tag}> {name};",
                f"[[no_unique_address]] Empty<{empty_tag}> {name};",
                f"[[no_unique_address]] Empty<{empty_tag}> {name};",
                f"long double {name};",
                f"unsigned : {self.rng.randint(1, 12)};",
                "int : 0;",
            )
        )

    def data_member(self, name: str, depth: int, misaligned: bool) -> tuple[str, Type]:
        if self.chance(0.25):
            scalar = self.rng.choice(["bool", *INTEGERS])
            width = 1 if scalar == "bool" else self.rng.randint(1, 8 * SCALARS[scalar])
            return f"{scalar} {name} : {width};", scalar_type(scalar)
        member = self.element(depth, misaligned)
        while self.chance(0.2):
            member = array_type("Array", member, self.rng.randint(1, 3))
        if self.chance(0.12):
            alignment = self.alignment_above(member.alignment)
            aligned = Type(member.name, alignment, member.leaves)
            return f"alignas({alignment}) {member.name} {name};", aligned
        overlap = "[[no_unique_address]] " if self.chance(0.1) else ""
        return f"{overlap}{member.name} {name};", member

    def struct(self, depth: int, misaligned: bool = False, large: bool = False) -> Type:
        empty_tag = self.number()
        struct = Struct(f"S{empty_tag}", "")
        packed = self.chance(0.15)
        if not packed and self.chance(0.08):
            struct.pack = self.rng.choice((1, 2, 4))
        misaligned = misaligned or packed or struct.pack is not None

        bases: list[Type] = []
        while depth > 0 and len(bases) < 2 and self.chance(0.3):
            bases.append(self.struct(depth - 1, misaligned))
        if self.chance(0.15):
            bases.insert(self.rng.randint(0, len(bases)), empty_type(empty_tag))
        # Every member has a name of its own, so inherited ones need no qualification.
        parts = [("{}", base) for base in bases]

        # With a constructor, later members may move into this type's tail padding.
        if not misaligned and self.chance(0.3):
            struct.members.append(f"{struct.name}() {{}}")
        count = self.rng.randint(1, 5)
        large_at = self.rng.randrange(count) if large else None
        for position in range(count):
            while self.chance(0.2):
                struct.members.append(self.filler(empty_tag))
            name = f"f{self.number()}"
            if position == large_at:
                member = self.large_array(misaligned)
                declaration = f"{member.name} {name};"
            else:
                declaration, member = self.data_member(name, depth, misaligned)
            struct.fields.append(len(struct.members))
            struct.members.append(declaration)
            parts.append(("{}." + name, member))

        fillers = 16 if any("long double" in m for m in struct.members) else 4
        alignment = max(fillers, *(part.alignment for _, part in parts))
        struct.head = "struct "
        if self.chance(0.15):
            alignment = self.alignment_above(alignment)
            struct.head += f"alignas({alignment}) "
        struct.head += ("[[gnu::packed]] " if packed else "") + struct.name
        if bases:
            struct.head += " : " + ", ".join(base.name for base in bases)
        self.structs.append(struct)
        return record_type(struct.name, alignment, parts)
