"""Compares the heat example and its picture with the heat equation's solution."""

import math
import struct
import sys
import zlib
from pathlib import Path

from example import expect, expect_close, run

# x, y, variance and temperature at the start.
SPOTS = [(0.36, 0.38, 0.0020, 1.0), (0.65, 0.42, 0.0012, 1.1), (0.48, 0.65, 0.0016, 0.8)]
END_TIME = 0.0015


def temperature(x: float, y: float) -> float:
    """Each spot is a point source that has been spreading for half its variance."""
    total = 0.0
    for spot_x, spot_y, variance, height in SPOTS:
        heat, age = 2 * math.pi * variance * height, variance / 2 + END_TIME
        distance = math.hypot(x - spot_x, y - spot_y)
        total += heat / (4 * math.pi * age) * math.exp(-(distance**2) / (4 * age))
    return total


def read_pixels(path: Path, size: int) -> bytes:
    data = path.read_bytes()
    expect(data.startswith(b"\x89PNG\r\n\x1a\n"), "the picture has PNG's signature")
    chunks: dict[bytes, bytes] = {}
    at = 8
    while at < len(data):
        end = at + 8 + int.from_bytes(data[at : at + 4], "big")
        name = data[at + 4 : at + 8]
        crc = int.from_bytes(data[end : end + 4], "big")
        expect(zlib.crc32(data[at + 4 : end]) == crc, f"{name!r} has the right CRC")
        chunks[name] = chunks.get(name, b"") + data[at + 8 : end]
        at = end + 4
    # A chunk whose name starts in lower case is optional.
    critical = [name for name in chunks if name[:1].isupper()]
    expect(critical == [b"IHDR", b"PLTE", b"IDAT", b"IEND"], "the chunks are in order")
    header = struct.unpack(">IIBBBBB", chunks[b"IHDR"])
    expect(header == (size, size, 8, 3, 0, 0, 0), f"{header} describes the picture")
    expect(len(chunks[b"PLTE"]) == 3 * 256, "the palette has 256 colours")
    colours = [chunks[b"PLTE"][3 * level : 3 * level + 3].hex() for level in (0, 85, 170, 255)]
    expect(colours == ["000000", "ff0000", "ffff00", "ffffff"], f"{colours} go from black to white")
    rows = zlib.decompress(chunks[b"IDAT"])
    expect(rows[:: size + 1] == bytes(size), "every row is unfiltered")
    return b"".join(rows[at + 1 : at + 1 + size] for at in range(0, len(rows), size + 1))


def main(program: str, picture: Path) -> None:
    size = 259
    coarse = run(program, picture, 129)
    fine = run(program, picture, size)

    heat = sum(2 * math.pi * variance * height for _, _, variance, height in SPOTS)
    expect_close("the total heat", fine["total heat"], heat, 1e-5)
    gain = float(coarse["largest error"]) / float(fine["largest error"])
    expect_close("the gain from halving the spacing", gain, 4, 0.05)

    points = [(k + 1) / (size + 1) for k in range(size)]
    exact = [temperature(x, y) for y in points for x in points]
    peak = max(exact)
    expect_close("the peak", fine["peak temperature"], peak, 5e-4)
    pixels = read_pixels(picture, size)
    worst = max(abs(p - 255 * t / peak) for p, t in zip(pixels, exact, strict=True))
    expect(worst < 0.6, f"no pixel is off by more than rounding, but one is by {worst}")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
