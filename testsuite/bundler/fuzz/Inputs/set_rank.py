"""Usage: set_rank.py INPUT OUTPUT RANK

Copies a file with one bundle, and gives its first kernel another rank and its manifest the checksum
that goes with that. bundler/bundle.h describes the format.
"""

import struct
import sys
from pathlib import Path

WORD = 2**64 - 1
PRIME = 0x100000001B3


def checksum(data: bytes) -> int:
    whole = len(data) // 8 * 8
    result = 0xCBF29CE484222325
    for (word,) in struct.iter_unpack("<Q", data[:whole]):
        result = (result ^ word) * PRIME & WORD
        result ^= result >> 32
    for byte in data[whole:]:
        result = (result ^ byte) * PRIME & WORD
    return result


def main(source: str, target: str, rank: str) -> None:
    data = bytearray(Path(source).read_bytes())
    container = data.index(b"__CLANG_OFFLOAD_BUNDLE__")
    offset, size = struct.unpack_from("<QQ", data, container + 32)
    fields, end = container + offset + 16, container + offset + size

    # Each count here is small, and so one byte that holds twice its value.
    at = fields + 1 + data[fields] // 2
    kernels = data[at] // 2
    at += 1
    for _ in range(kernels):
        at += 1 + data[at] // 2
    # Then come the numbers of targets and of descriptors, `isForGpu`, and the rank.
    data[at + 3] = 2 * int(rank)

    struct.pack_into("<Q", data, fields - 8, checksum(bytes(data[fields:end])))
    Path(target).write_bytes(data)


if __name__ == "__main__":
    main(*sys.argv[1:])
