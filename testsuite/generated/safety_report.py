"""Judges what gpuc does with each launch by what the oracle says, and counts the results."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from safety_batch import Outcome, Verdict
from safety_kernels import FEATURES
from safety_launches import Launch
from safety_sources import captures_text, launch_text

SAFE, RACY, OUTSIDE = CLASSES = ("safe", "racy", "out of bounds")
MISSED_RACE, MISSED_BOUNDS, WRONG, OTHER = FAULTS = (
    "missed races",
    "missed out-of-bounds accesses",
    "wrong results",
    "other failures",
)
AT_COMPILE_TIME, AT_LAUNCH = "at compile time", "at launch"
RACE_RULE, BOUNDS_RULE = "race", "bounds"
BOUNDS_WORDS = ("out of bounds", "overflows", "lies outside", "null pointer")


def rule(outcome: Outcome) -> str:
    """The rule that the launch's error invokes, if any."""
    if "data race" in outcome.error or "cannot prove" in outcome.error:
        return RACE_RULE
    if any(words in outcome.error for words in BOUNDS_WORDS):
        return BOUNDS_RULE
    return ""


def fault(verdict: Verdict, outcome: Outcome) -> tuple[str, str] | None:
    """The kind of fault and its description, if gpuc breaks its contract."""
    missed = MISSED_BOUNDS if verdict.out_of_bounds else MISSED_RACE if verdict.racy else None
    if outcome.crash:
        return missed or OTHER, f"the program dies: {outcome.crash}"
    if not outcome.error:
        if missed:
            return missed, "the launch throws no error"
        return None if outcome.as_oracle else (WRONG, "the results are not the oracle's")
    if not rule(outcome):
        return OTHER, f"an unexpected {outcome.error}"
    if not outcome.contained:
        return missed or WRONG, f"memory outside the written buffers changes before {outcome.error}"
    if not outcome.unchanged and (rule(outcome) == RACE_RULE or missed == MISSED_RACE):
        return missed or WRONG, f"buffers change before {outcome.error}"
    return None


@dataclass
class Report:
    seed: int
    counts: Counter[str] = field(default_factory=Counter)
    failures: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)

    def merge(self, other: Report) -> None:
        self.counts += other.counts
        self.failures += other.failures
        self.refusals += other.refusals

    def fail(self, kind: str, text: str) -> None:
        self.counts[kind] += 1
        self.failures.append(f"FAILED ({kind}): {text}")

    def add(
        self, launch: Launch, verdict: Verdict, outcomes: dict[str, Outcome], refusal: str
    ) -> None:
        """`outcomes` has one for each level and device, unless `refusal` is a compile error."""
        if verdict.stray_pointer and not verdict.out_of_bounds:
            self.counts["undefined"] += 1
            return
        kind = OUTSIDE if verdict.out_of_bounds else RACY if verdict.racy else SAFE
        shape = "affine" if launch.kernel.affine else "other"
        self.counts.update(("launches", kind, f"{kind} {shape}"))
        features = launch.kernel.features()
        self.counts.update(f"{kind} with {feature}" for feature in features)
        self.counts["both"] += verdict.racy and verdict.out_of_bounds
        self.counts["unsafe launched"] += kind != SAFE and not refusal

        for where, outcome in outcomes.items():
            if found := fault(verdict, outcome):
                self.fail(found[0], f"{where}: {found[1]}{self._case(launch, verdict)}")
                return
        # Where both rules are broken, either error is right.
        either = verdict.racy and verdict.out_of_bounds
        rules = {where: rule(outcome) or "no error" for where, outcome in outcomes.items()}
        if len(set(rules.values())) > 1 and not either:
            self.fail(OTHER, f"the verdicts differ: {rules}{self._case(launch, verdict)}")
            return

        first = next(iter(outcomes.values()), Outcome())
        if kind == SAFE and (refusal or first.error):
            when = AT_COMPILE_TIME if refusal else AT_LAUNCH
            self.counts[f"{when} {shape}"] += 1
            self.counts.update(f"refused with {feature}" for feature in features)
            self.counts["false bounds"] += rule(first) == BOUNDS_RULE
            heading = f"refused {when} ({shape}): {refusal or first.error}"
            self.refusals.append(heading + self._case(launch, verdict))

    def _case(self, launch: Launch, verdict: Verdict) -> str:
        kernel = launch.kernel
        types = [f"{p.type} p{k}" for k, p in enumerate(kernel.parameters.all) if p.type != "int"]
        types += ["the parameters are static"] * kernel.has_statics
        return (
            f"\n  --seed {self.seed} --first {kernel.number} --kernels 1, launch {launch.number}"
            f"\n  {captures_text(kernel)}"
            f"\n  {launch_text(kernel)}{' // ' + ', '.join(types) if types else ''}"
            f"\n  {launch.describe(verdict.sizes)}"
        )

    def refused_share(self) -> float:
        return len(self.refusals) / max(self.counts[SAFE], 1)

    def summary(self) -> str:
        n = self.counts
        lines = [
            f"kernels: {n['kernels']}, of which {n['refused kernels']} refused at compile time",
            f"launches: {n['launches']}, and {n['undefined']} left out for a stray pointer",
            f"oracle: {n[SAFE]} safe, {n[RACY]} racy, {n[OUTSIDE]} out of bounds"
            f" ({n['both']} of those racy too)",
            f"unsafe launches of kernels that compile: {n['unsafe launched']}",
            *(f"{kind}: {n[kind]}" for kind in FAULTS),
            "safe launches refused:",
        ]
        rows = {"affine": ["affine"], "data or not affine": ["other"], "all": ["affine", "other"]}
        for label, shapes in rows.items():
            safe = sum(n[f"{SAFE} {shape}"] for shape in shapes)
            early, late = (sum(n[f"{w} {s}"] for s in shapes) for w in (AT_COMPILE_TIME, AT_LAUNCH))
            shares = [f"{count / max(safe, 1):.1%}" for count in (early + late, early, late)]
            lines.append(
                f"  {label}: {shares[0]} of {safe}; {shares[1]} {AT_COMPILE_TIME},"
                f" {shares[2]} {AT_LAUNCH}"
            )
        lines.append(f"  with 'out of bounds' or 'overflows' as the cause: {n['false bounds']}")
        for feature in FEATURES:
            safe, racy, outside, refused = (n[f"{k} with {feature}"] for k in (*CLASSES, "refused"))
            lines.append(
                f"with {feature}: {safe} safe ({refused / max(safe, 1):.1%} refused), {racy} racy,"
                f" {outside} out of bounds"
            )
        return "\n".join(lines)
