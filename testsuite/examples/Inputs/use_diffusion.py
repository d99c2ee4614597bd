"""Checks examples/python beside NumPy, and on an NVIDIA card with CuPy and PyTorch if they are there."""

import importlib
import importlib.util
from collections.abc import Callable
from typing import Any

diffusion: Any = importlib.import_module("diffusion")
numpy: Any = importlib.import_module("numpy")
START = numpy.random.default_rng(1).random(100_000)


def after(steps: int, start: Any) -> Any:
    cells = start.copy()
    for _ in range(steps):
        cells[1:-1] += 0.25 * (cells[:-2] - 2 * cells[1:-1] + cells[2:])
    return cells


def is_close(found: Any, expected: Any) -> bool:
    return bool(numpy.allclose(found, expected, rtol=1e-12, atol=0))


def error_of(call: Callable[[], object]) -> str:
    try:
        call()
    except (RuntimeError, TypeError) as error:
        return str(error)
    return ""


def check_numpy() -> None:
    cells = START.copy()
    rod = diffusion.Rod(cells)
    for _ in range(10):
        rod.step()
    assert is_close(rod.heat(), after(10, START).sum())
    assert is_close(cells, after(10, START))
    cells[:] = START
    rod.step()
    del rod
    assert is_close(cells, after(1, START))
    diffusion.diffuse(cells, 2)
    assert is_close(cells, after(3, START))
    diffusion.diffuse(cells[:0], 1)
    assert "incompatible" in error_of(lambda: diffusion.Rod(cells[::2]))
    assert "contiguous row of float64" in error_of(lambda: diffusion.diffuse(cells[::2], 1))


def check_borrower(library: Any, to_host: Callable[[Any], Any], writes: bool) -> None:
    cells = START.copy()
    rod = diffusion.Rod(cells)
    rod.step()
    rod.__dlpack__()
    borrowed = library.from_dlpack(rod)
    assert is_close(to_host(borrowed), after(1, START))
    assert "is lent to native code" in error_of(rod.step)
    if writes:
        borrowed *= 2
    del borrowed
    rod.step()
    assert is_close(cells, (2 if writes else 1) * after(2, START))


def check_lender(array: Any, to_host: Callable[[Any], Any]) -> None:
    array *= 2
    diffusion.diffuse(array, 5)
    array *= 2
    assert is_close(to_host(array), 4 * after(5, START))


check_numpy()
if diffusion.device_name().startswith("cpu"):
    # NumPy makes what it borrows read-only.
    check_borrower(numpy, lambda array: array, writes=False)
elif diffusion.device_name().startswith("cuda"):
    if importlib.util.find_spec("cupy"):
        cupy: Any = importlib.import_module("cupy")
        check_borrower(cupy, cupy.asnumpy, writes=True)
        check_lender(cupy.asarray(START), cupy.asnumpy)
        print("CuPy agrees")
    if importlib.util.find_spec("torch"):
        torch: Any = importlib.import_module("torch")
        check_borrower(torch, lambda array: array.cpu().numpy(), writes=True)
        check_lender(torch.tensor(START, device="cuda"), lambda array: array.cpu().numpy())
        print("PyTorch agrees")
