"""The figures of a run, as its JSON has them, and the ratios that are made of them."""

import statistics
from typing import Any

Row = dict[str, Any]

SIZES = ("large", "default")


def speedup(row: Row, baseline: str, time: str = "seconds") -> float | None:
    """The baseline's time over gpuc's, if both were measured."""
    theirs, ours = row.get(f"{baseline}_{time}"), row.get(f"gpuc_{time}")
    return None if theirs is None or ours is None else float(theirs / ours)


def speedups(rows: list[Row], size: str, baseline: str, time: str = "seconds") -> dict[str, float]:
    """By the kernel's name."""
    ratios = {row["name"]: speedup(row, baseline, time) for row in rows if row["size"] == size}
    return {name: ratio for name, ratio in ratios.items() if ratio is not None}


def mean(ratios: dict[str, float]) -> float:
    return statistics.geometric_mean(ratios.values())


def add_best_side(run: Row) -> None:
    """That is the faster of plain CUDA and the expert, where a kernel has one."""
    for row in run["kernels"]:
        if "plain_cuda_seconds" in row:
            plain = row["plain_cuda_seconds"]
            row["best_cuda_seconds"] = min(plain, row.get("tuned_cuda_seconds", plain))


def add_bandwidths(run: Row) -> None:
    """The limit is the best rate at which any contender runs TRIAD at the large size."""
    for row in run["kernels"]:
        if (row["name"], row["size"]) == ("TRIAD", "large"):
            times = [row.get(f"{side}_seconds") for side in ("gpuc", "plain_cuda", "openmp")]
            run["bandwidth_limit"] = row["bytes"] / min(time for time in times if time)
    if "bandwidth_limit" in run:
        for row in run["kernels"]:
            row["bandwidth_share"] = row["bytes"] / row["gpuc_seconds"] / run["bandwidth_limit"]
