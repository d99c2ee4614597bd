"""Checks the n-body example's conservation laws, and its orbits against another integrator."""

import math
import sys

from example import expect_close, run

SOFTENING = 0.1

# A state has a row of x, y, z, vx, vy, vz for each star.
State = list[list[float]]


def start(bodies: int) -> State:
    state = []
    for i in range(bodies):
        radius = math.sqrt((i + 0.5) / bodies)
        x, y = radius * math.cos(2.4 * i), radius * math.sin(2.4 * i)
        state.append([x, y, 0.1 * math.sin(i), -0.7 * y, 0.7 * x, 0.0])
    return state


def distance(a: list[float], b: list[float]) -> float:
    return math.hypot(math.dist(a[:3], b[:3]), SOFTENING)


def rates(state: State) -> State:
    return [
        a[3:]
        + [sum((b[k] - a[k]) / distance(a, b) ** 3 for b in state) / len(state) for k in range(3)]
        for a in state
    ]


def moved(state: State, rate: State, dt: float) -> State:
    return [[s + dt * r for s, r in zip(*rows)] for rows in zip(state, rate)]


def runge_kutta(state: State, steps: int) -> State:
    dt = 1 / steps
    for _ in range(steps):
        k1 = rates(state)
        k2 = rates(moved(state, k1, dt / 2))
        k3 = rates(moved(state, k2, dt / 2))
        k4 = rates(moved(state, k3, dt))
        for rate, weight in ((k1, 1), (k2, 2), (k3, 2), (k4, 1)):
            state = moved(state, rate, dt * weight / 6)
    return state


def main(program: str) -> None:
    bodies = 7
    state = start(bodies)
    kinetic = sum(math.hypot(*a[3:]) ** 2 for a in state) / (2 * bodies)
    potential = -sum(1 / distance(a, b) for i, a in enumerate(state) for b in state[:i]) / bodies**2
    radius = math.sqrt(sum(math.hypot(*a[:3]) ** 2 for a in runge_kutta(state, 200)) / bodies)
    few = run(program, bodies, 2000)
    expect_close("the initial energy", few["initial energy"], kinetic + potential, 1e-8)
    expect_close("the final radius", few["final radius"], radius, 1e-5)

    many = run(program, 300, 100)
    expect_close("the energy", many["final energy"], float(many["initial energy"]), 1e-3)
    # A uniform disc that turns at the rate 0.7 has the angular momentum 0.7 / 2.
    initial = float(many["initial angular momentum"])
    expect_close("the initial angular momentum", initial, 0.35, 1e-3)
    expect_close("the angular momentum", many["final angular momentum"], initial, 1e-9)


if __name__ == "__main__":
    main(sys.argv[1])
