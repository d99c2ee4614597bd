"""The forms in which a generated kernel captures its buffers and its tables of rows."""

from __future__ import annotations

import random
from dataclasses import dataclass

# In the order of `Buffer` in safety_launch.h.
BUFFERS = tuple("a b c r h cells idx m perm starts tally slots g f".split())
# A kernel writes the first table, and only reads the second.
TABLES = ("g", "f")
MOST_ROWS = 32


@dataclass(frozen=True)
class Form:
    """In its texts, @ is the buffer's name."""

    declaration: str
    # A raw pointer to element 0.
    start: str = "@"
    # Whether the bound is the allocation, and not a size that the capture holds.
    is_pointer: bool = True


SPAN = Form("auto @ = on.@;", "@.data()", is_pointer=False)
ARRAY = Form("auto &@ = *on.@;", "@.data()", is_pointer=False)
RAW = Form("auto *@ = on.@.data();")
GLOBAL = Form("static decltype(on.@.data()) @; @ = on.@.data();")
ITERATOR = Form("auto @ = on.@.begin();", "std::to_address(@)")
SHARED = Form("auto @ = sharedPointerTo(on.@);", "@.get()")
POINTERS = (RAW, RAW, RAW, RAW, GLOBAL, ITERATOR, SHARED)

ROW_POINTERS = Form("auto @ = on.@.pointers;")
ROW_VECTORS = Form("auto &@ = *on.@.vectors;", is_pointer=False)
ROW_MEMBERS = Form("auto &@ = *on.@.patches;", is_pointer=False)
# In the order of `Layout` in safety_placement.h.
LAYOUTS = (ROW_POINTERS, ROW_VECTORS, ROW_MEMBERS)


def choose_forms(rng: random.Random) -> dict[str, Form]:
    """A kernel has spans, pointers, or some of each."""
    share = rng.choice((0, 0, 0, 0.5, 1, 1))
    forms = {name: rng.choice(POINTERS) if rng.random() < share else SPAN for name in BUFFERS}
    tables = {name: rng.choice((ROW_POINTERS, *LAYOUTS)) for name in TABLES}
    return forms | tables | {"h": ARRAY, "cells": SPAN}
