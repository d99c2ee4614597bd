"""Compares the cg example with Gaussian elimination, for each way of writing a matrix down."""

import math
import sys
from pathlib import Path

from example import expect, expect_close, run

Matrix = list[list[float]]

A: Matrix = [[40, -10, 0, 3], [-10, 50, 2, 0], [0, 2, 7, -1], [3, 0, -1, 9]]
LOWER = "1 1 40\n2 1 -10\n4 1 3\n2 2 50\n3 2 2\n3 3 7\n4 3 -1\n4 4 9\n"
UPPER = "1 1 40\n1 2 -10\n1 4 3\n2 2 50\n2 3 2\n3 3 7\n3 4 -1\n4 4 9\n"
BOTH = "1 2 -10\n1 4 3\n2 3 2\n3 4 -1\n" + LOWER
BANNER = "%%MatrixMarket matrix "
SYMMETRIC = BANNER + "coordinate real symmetric\n"
PLAIN = SYMMETRIC + "4 4 8\n" + LOWER

FORMS_OF_A = {
    "lower": PLAIN,
    "upper": SYMMETRIC + "4 4 8\n" + UPPER,
    "general": BANNER + "coordinate real general\n4 4 12\n" + BOTH,
    "rounded": BANNER + "coordinate real general\n4 4 13\n" + BOTH + "1 3 1e-15\n",
    "integer": PLAIN.replace("real", "integer"),
    "array": BANNER + "array real general\n4 4\n" + "".join(f"{v}\n" for r in A for v in r),
    "array-symmetric": BANNER
    + "array integer symmetric\n4 4\n"
    + "".join(f"{v}\n" for k, column in enumerate(A) for v in column[k:]),
    "capitals": PLAIN.upper(),
    "windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "carriage-returns": PLAIN.replace("\n", "\r"),
    "no-break-spaces": PLAIN.replace(" ", "\xa0"),
    "spacing": PLAIN.replace(" ", " \t").replace("\n", " \n\n  ").rstrip(),
    "comments": SYMMETRIC + "%\n% Größe: 1 2 3\n4 4 8 % size\n" + LOWER.replace("\n", "%a\n%b\n"),
    "fortran": PLAIN.replace("40", "0.4D+02").replace("-10", "-.1d2").replace("50", "+0.5+002"),
    "duplicates": SYMMETRIC + "4 4 11\n" + LOWER.replace("40", "15") + "1 1 25\n3 1 1\n3 1 -1\n",
}

LAPLACIAN_PLUS_I: Matrix = [[3, -1, 0, -1], [-1, 2, 0, 0], [0, 0, 1, 0], [-1, 0, 0, 2]]
PATTERNS = {
    "pattern": BANNER + "coordinate pattern symmetric\n4 4 2\n2 1\n4 1\n",
    "pattern-general": BANNER + "coordinate pattern general\n4 4 6\n2 1\n1 2\n4 1\n1 4\n2 2\n2 1\n",
}


def plate(side: int) -> Matrix:
    points = [divmod(k, side) for k in range(side * side)]
    return [[4 * (p == q) - (math.dist(p, q) == 1) for q in points] for p in points]


def b_dot_x(matrix: Matrix) -> float:
    """With A = L D L^T and y = inv(L) b, b.x is the sum of y^2 / D."""
    rows = [[*row, math.sin(i + 1)] for i, row in enumerate(matrix)]
    for k, pivot in enumerate(rows):
        for row in rows[k + 1 :]:
            if factor := row[k] / pivot[k]:
                row[:] = [r - factor * p for r, p in zip(row, pivot)]
    return sum(row[-1] ** 2 / row[k] for k, row in enumerate(rows))


def check(program: str, path: Path, matrix: Matrix) -> None:
    results = run(program, path)
    expect_close(f"b.x for {path}", results["b.x"], b_dot_x(matrix), 1e-8)
    expect(float(results["relative residual"]) < 1e-9, f"the residual for {path} is small")
    expect(int(results["iterations"]) <= len(matrix), f"{path} needs an iteration a row at most")
    announced = "Laplacian" in results["matrix"]
    expect(announced == (path.stem in PATTERNS), f"{path} is announced if it is a pattern")


def main(program: str, sample: Path, scratch: Path) -> None:
    check(program, sample, plate(12))
    for forms, matrix in ((FORMS_OF_A, A), (PATTERNS, LAPLACIAN_PLUS_I)):
        for name, text in forms.items():
            path = scratch / f"{name}.mtx"
            path.write_bytes(text.encode())
            check(program, path, matrix)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
