"""A run's tables, as the page docs/rajaperf.md."""

from collections.abc import Iterable

from figures import SIZES, Row, mean, speedup, speedups

HEADING = """# The RAJAPerf kernels

`perf/rajaperf/run` writes this page. [performance.md](performance.md#the-rajaperf-kernels) has the
method. A ratio is the baseline's time over gpuc's, so higher is better.
"""


def table(headings: list[str], rows: Iterable[list[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (headings, *rows)]
    lines.insert(1, "|" + "---|" * len(headings))
    return "\n".join(lines) + "\n"


def ratio(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}"


def duration(seconds: float | None, unit: float) -> str:
    return "" if seconds is None else f"{seconds / unit:.{0 if seconds >= 1000 * unit else 1}f}"


def share(value: float | None) -> str:
    return f"{value:.0%}" if value else ""


def spread(row: Row, sides: tuple[str, ...]) -> str:
    return f"{max(row.get(f'{side}_spread', 0) for side in sides):.1%}"


def summary(report: Row) -> str:
    gpu, cpu = report["kernels"], report.get("cpu", {}).get("kernels", [])
    lines = []
    for title, rows, baseline, time in (
        ("plain CUDA", gpu, "plain_cuda", "seconds"),
        ("the expert", gpu, "tuned_cuda", "seconds"),
        ("the better of the two", gpu, "best_cuda", "seconds"),
        ("plain CUDA, with copies", gpu, "plain_cuda", "end_to_end_seconds"),
        ("OpenMP, on the CPU", cpu, "openmp", "seconds"),
    ):
        for size in SIZES:
            if ratios := speedups(rows, size, baseline, time):
                worst = min(ratios, key=ratios.__getitem__)
                least = f"{ratio(ratios[worst])}, {worst}"
                lines.append([title, size, str(len(ratios)), ratio(mean(ratios)), least])
    headings = ["gpuc's speed over", "Size", "Kernels", "Geometric mean", "Least"]
    return table(headings, lines)


def on_gpu(rows: list[Row], size: str) -> str:
    headings = ["Kernel", "gpuc, µs", "Of the limit", "Over plain", "Over the expert", "Spread"]
    return table(
        [*headings, "With copies, ms", "Over plain"],
        (
            [
                row["name"],
                duration(row["gpuc_seconds"], 1e-6),
                share(row.get("bandwidth_share")),
                ratio(speedup(row, "plain_cuda")),
                ratio(speedup(row, "tuned_cuda")),
                spread(row, ("gpuc", "plain_cuda", "tuned_cuda")),
                duration(row.get("gpuc_end_to_end_seconds"), 1e-3),
                ratio(speedup(row, "plain_cuda", "end_to_end_seconds")),
            ]
            for row in rows
            if row["size"] == size
        ),
    )


def on_cpu(rows: list[Row]) -> str:
    sizes = [size for size in SIZES if any(row["size"] == size for row in rows)]
    lines: dict[str, list[str]] = {}
    for size in sizes:
        for row in rows:
            if row["size"] == size:
                lines.setdefault(row["name"], [row["name"]]).extend(
                    [
                        duration(row["gpuc_seconds"], 1e-6),
                        ratio(speedup(row, "openmp")),
                        spread(row, ("gpuc", "openmp")),
                    ]
                )
    headings = [[f"{size.capitalize()}, µs", "Over OpenMP", "Spread"] for size in sizes]
    return table(["Kernel", *sum(headings, [])], lines.values())


def registers(rows: list[Row]) -> str:
    fields = {
        "gpuc, NVIDIA": "gpuc_registers",
        "Plain CUDA": "plain_cuda_registers",
        "The expert": "tuned_cuda_registers",
        "AMD vector": "amd_vector_registers",
        "AMD scalar": "amd_scalar_registers",
        "AMD vector spills": "amd_vector_spills",
        "AMD scalar spills": "amd_scalar_spills",
    }
    return table(
        ["Kernel", *fields],
        (
            [row["name"], *(str(row.get(field, "")) for field in fields.values())]
            for row in rows
            if row["size"] == rows[-1]["size"]
        ),
    )


def application(rows: list[Row]) -> str:
    return table(
        ["Cells", "Steps", "gpuc, ms", "CUDA, ms", "Over CUDA", "Spread"],
        (
            [
                f"{row['side']} x {row['side']}",
                str(row["steps"]),
                duration(row["gpuc_seconds"], 1e-3),
                duration(row.get("cuda_seconds"), 1e-3),
                ratio(speedup(row, "cuda")),
                spread(row, ("gpuc", "cuda")),
            ]
            for row in rows
        ),
    )


def page(report: Row, has_chart: bool) -> str:
    def hardware(run: Row) -> str:
        limit = run.get("bandwidth_limit")
        return f"On {run['model']}" + (f", whose limit is {limit / 1e9:.0f} GB/s" if limit else "")

    parts = [HEADING, summary(report)]
    if has_chart:
        parts.append("![The ratio for each kernel](rajaperf.svg)\n")
    if report["device"] != "cpu":
        for size in SIZES:
            if any(row["size"] == size for row in report["kernels"]):
                title = f"## The {size} size\n\n{hardware(report)}.\n"
                parts += [title, on_gpu(report["kernels"], size)]
    if "cpu" in report:
        parts += [f"## The CPU\n\n{hardware(report['cpu'])}.\n", on_cpu(report["cpu"]["kernels"])]
    if "architectures" in report:
        names = " and ".join(f"`{name}`" for name in report["architectures"])
        parts += [
            f"## Registers\n\nFor {names}. No time was measured on an AMD card.\n",
            registers(report["kernels"]),
        ]
    return "\n".join(parts)
