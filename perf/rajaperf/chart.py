"""A run's ratios as an SVG bar chart, on a logarithmic scale: a loss is as long as a gain."""

import math
from html import escape

from figures import SIZES, Row, mean, speedups

WIDTH, LEFT, RIGHT, TOP, ROW, BAR = 820, 190, 50, 76, 24, 9
COLOURS = {"large": "#0b62a4", "default": "#e69f00"}
TICKS = (0.125, 0.25, 0.5, 0.7, 1, 1.5, 2, 3, 4, 6, 8, 12, 16, 24, 32)


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def chart(rows: list[Row], baseline: str, title: str) -> str | None:
    """None if the baseline has not run."""
    series = {size: ratios for size in SIZES if (ratios := speedups(rows, size, baseline))}
    if not series:
        return None
    first = next(iter(series.values()))
    names = sorted(first, key=first.__getitem__, reverse=True)
    values = [value for ratios in series.values() for value in ratios.values()]
    low, high = min(0.8, min(values) / 1.1), max(1.5, *values)
    bottom = TOP + ROW * len(names)

    def place(value: float) -> float:
        return LEFT + (WIDTH - LEFT - RIGHT) * math.log(value / low) / math.log(high / low)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 30}" '
        f'width="{WIDTH}" font-family="sans-serif" font-size="12" fill="#222">',
        f"<title>{escape(title)}</title>",
        box(0, 0, WIDTH, bottom + 30, "#fff"),
        text(12, 26, title, 'font-size="16" font-weight="bold"'),
    ]
    for tick in TICKS:
        if low <= tick <= high:
            colour = "#222" if tick == 1 else "#ddd"
            parts.append(box(place(tick) - 0.5, TOP - 6, 1, bottom - TOP + 8, colour))
            parts.append(text(place(tick), bottom + 18, f"{tick:g}×", 'text-anchor="middle"'))
    for number, name in enumerate(names):
        parts.append(text(LEFT - 10, TOP + ROW * number + BAR + 4, name, 'text-anchor="end"'))
    for level, (size, ratios) in enumerate(series.items()):
        parts.append(box(12 + 300 * level, 42, 12, 12, COLOURS[size]))
        legend = f"{size} size: geometric mean {mean(ratios):.2f}×"
        parts.append(text(30 + 300 * level, 52, legend))
        for number, name in enumerate(names):
            y, value = TOP + ROW * number + (BAR + 1) * level, ratios[name]
            start, end = sorted((place(1), place(value)))
            parts.append(box(start, y, end - start, BAR, COLOURS[size]))
            parts.append(text(end + 4, y + BAR - 1, f"{value:.2f}", 'font-size="10"'))
    return "\n".join([*parts, "</svg>\n"])
