"""Compares heat_mpi on 1, 2 and 4 ranks with heat, and checks what each rank has moved."""

import json
import math
import os
import subprocess
import sys
from pathlib import Path

# Neither 2 nor 4 divides it.
POINTS = 131
ROW_BYTES = 8 * (POINTS + 2)


def expect(holds: bool, claim: str) -> None:
    if not holds:
        sys.exit(f"not true: {claim}")


def solve(*command: str) -> tuple[dict[str, str], bytes]:
    """What the solver prints, and its picture."""
    picture = Path("plate.png")
    picture.unlink(missing_ok=True)
    output = subprocess.check_output([*command, picture, str(POINTS)], text=True)
    return dict(line.split(": ", 1) for line in output.splitlines()), picture.read_bytes()


def check_traffic(rank: int, ranks: int, steps: int) -> None:
    path = Path("report.json" if rank == 0 else f"report.{rank}.json")
    report = json.loads(path.read_text())
    path.unlink()
    expect(report["launches"] == steps + 5, f"rank {rank} of {ranks} made all its launches")
    halos = steps * ROW_BYTES * ((rank > 0) + (rank + 1 < ranks))
    rows = POINTS * (rank + 1) // ranks - POINTS * rank // ranks
    # Both arrays may move once each way, and the pixels come out.
    once = 2 * (rows + 2) * ROW_BYTES + rows * POINTS
    # A row that is sent and the halo beside it touch at most two pages.
    pages = halos // ROW_BYTES * 2 * 4096
    least, most = (0, 0) if report["device"] == "cpu" else (halos, pages + once)
    for way in ("bytes_to_device", "bytes_from_device"):
        claim = f"{way} of rank {rank} of {ranks}, {report[way]}, is from {least} to {most}"
        expect(least <= report[way] <= most, claim)


def main(heat: str, heat_mpi: str, *mpirun: str) -> None:
    wanted, wanted_picture = solve(heat)
    os.environ["GPUC_REPORT"] = "report.json"
    for ranks in (1, 2, 4):
        found, picture = solve(*mpirun, "-n", str(ranks), heat_mpi)
        expect(found["ranks"] == str(ranks), f"{ranks} ranks ran")
        for name in ("device", "plate", "peak temperature", "largest error"):
            expect(found[name] == wanted[name], f"{name} on {ranks} ranks is {wanted[name]}")
        # Only the order of this sum differs.
        heats = [float(results["total heat"]) for results in (found, wanted)]
        expect(math.isclose(heats[0], heats[1], rel_tol=1e-9), f"the heats {heats} agree")
        expect(picture == wanted_picture, f"the picture from {ranks} ranks is the same")
        for rank in range(ranks):
            check_traffic(rank, ranks, steps=int(found["plate"].split()[-2]))


if __name__ == "__main__":
    main(*sys.argv[1:])
