// Nests of loops over grids, most of them stencils.
#pragma once

#include "perf/rajaperf/problems/problem.h"

namespace perf::raja {

template <class S> struct NestedInit : Problem {
  static constexpr const char *name = "NESTED_INIT";
  Index n;
  Out<S> cube{};

  explicit NestedInit(Size size) : n(pick(size, 21, 100, 380)) {}

  template <class Visit> void arrays(Visit visit) {
    visit(cube, n * n * n, Role::Out, Between{0, 1});
  }

  [[nodiscard]] double bytes() const { return 8.0 * n * n * n; }
  PERF_ITEM void item(Index k, Index j, Index i) { cube[(k * n + j) * n + i] = 1e-8 * i * j * k; }
  void launches() { S::each(Loop<&NestedInit::item>{}, *this, n, n, n); }
};

/// The eighteenth Livermore loop: a step of explicit hydrodynamics on a moving mesh.
template <class S> struct Hydro2d : Problem {
  static constexpr const char *name = "HYDRO_2D";
  Index n;
  double kick = 0.0041, dt = 0.0037;
  In<S> p{}, q{}, mass{}, r{}, z{};
  Out<S> a{}, b{}, u{}, v{}, newR{}, newZ{};

  explicit Hydro2d(Size size) : n(pick(size, 75, 1000, 3400)) {}

  template <class Visit> void arrays(Visit visit) {
    for (auto *array : {&p, &q, &mass, &r, &z})
      visit(*array, n * n, Role::In, Between{0.5, 1.5});
    for (auto *array : {&a, &b, &newR, &newZ})
      visit(*array, n * n, Role::Out, Between{0, 1});
    visit(u, n * n, Role::InOut, Between{0, 1});
    visit(v, n * n, Role::InOut, Between{0, 1});
  }

  [[nodiscard]] double bytes() const { return 8.0 * n * n * (6 + 8 + 6); }

  PERF_ITEM void forces(Index k, Index j) {
    const Index at = k * n + j, left = at - 1;
    a[at] = (p[left + n] + q[left + n] - p[left] - q[left]) * (r[at] + r[left]) /
            (mass[left] + mass[left + n]);
    b[at] = (p[left] + q[left] - p[at] - q[at]) * (r[at] + r[at - n]) / (mass[at] + mass[left]);
  }

  template <class Field> PERF_ITEM double push(const Field &f, Index at) {
    return a[at] * (f[at] - f[at + 1]) - a[at - 1] * (f[at] - f[at - 1]) -
           b[at] * (f[at] - f[at - n]) + b[at + n] * (f[at] - f[at + n]);
  }

  PERF_ITEM void accelerate(Index k, Index j) {
    const Index at = k * n + j;
    u[at] += kick * push(z, at);
    v[at] += kick * push(r, at);
  }

  PERF_ITEM void move(Index k, Index j) {
    const Index at = k * n + j;
    newR[at] = r[at] + dt * u[at];
    newZ[at] = z[at] + dt * v[at];
  }

  void launches() {
    const Range inner{1, n - 1};
    S::each(Loop<&Hydro2d::forces>{}, *this, inner, inner);
    S::each(Loop<&Hydro2d::accelerate>{}, *this, inner, inner);
    S::each(Loop<&Hydro2d::move>{}, *this, inner, inner);
  }
};

/// Maxwell's equations on a staggered grid, driven along one edge.
template <class S> struct Fdtd2d : Problem {
  static constexpr const char *name = "FDTD_2D";
  Index n, steps, now = 0;
  In<S> source{};
  Out<S> ex{}, ey{}, hz{};

  explicit Fdtd2d(Size size) : n(pick(size, 75, 1000, 4800)), steps(pick(size, 3, 40, 2)) {}

  template <class Visit> void arrays(Visit visit) {
    visit(source, steps, Role::In, Between{-1, 1});
    for (auto *array : {&ex, &ey, &hz})
      visit(*array, n * n, Role::InOut, Between{-1, 1});
  }

  [[nodiscard]] double bytes() const { return 8.0 * steps * n * n * (3 + 3 + 4); }

  PERF_ITEM void drive(Index i) { ey[i] = source[now]; }

  PERF_ITEM void advanceEy(Index j, Index i) {
    ey[j * n + i] -= 0.5 * (hz[j * n + i] - hz[(j - 1) * n + i]);
  }

  PERF_ITEM void advanceEx(Index j, Index i) {
    ex[j * n + i] -= 0.5 * (hz[j * n + i] - hz[j * n + i - 1]);
  }

  PERF_ITEM void advanceHz(Index j, Index i) {
    const Index at = j * n + i;
    hz[at] -= 0.7 * (ex[at + 1] - ex[at] + ey[at + n] - ey[at]);
  }

  void launches() {
    for (now = 0; now < steps; ++now) {
      S::each(Loop<&Fdtd2d::drive>{}, *this, n);
      S::each(Loop<&Fdtd2d::advanceEy>{}, *this, Range{1, n}, n);
      S::each(Loop<&Fdtd2d::advanceEx>{}, *this, n, Range{1, n});
      S::each(Loop<&Fdtd2d::advanceHz>{}, *this, n - 1, n - 1);
    }
  }
};

template <class S> struct Jacobi2d : Problem {
  static constexpr const char *name = "JACOBI_2D";
  Index n;
  Out<S> a{}, b{};

  explicit Jacobi2d(Size size) : n(pick(size, 75, 1002, 5602)) {}

  template <class Visit> void arrays(Visit visit) {
    visit(a, n * n, Role::InOut, Between{0, 1});
    visit(b, n * n, Role::InOut, Between{0, 1});
  }

  [[nodiscard]] double bytes() const { return 8.0 * n * n * 4; }

  template <class Field> PERF_ITEM double mean(const Field &f, Index at) {
    return 0.2 * (f[at] + f[at - 1] + f[at + 1] + f[at + n] + f[at - n]);
  }

  PERF_ITEM void there(Index j, Index i) { b[j * n + i] = mean(a, j * n + i); }
  PERF_ITEM void back(Index j, Index i) { a[j * n + i] = mean(b, j * n + i); }

  void launches() {
    const Range inner{1, n - 1};
    S::each(Loop<&Jacobi2d::there>{}, *this, inner, inner);
    S::each(Loop<&Jacobi2d::back>{}, *this, inner, inner);
  }
};

template <class S> struct Heat3d : Problem {
  static constexpr const char *name = "HEAT_3D";
  Index n;
  Out<S> a{}, b{};

  explicit Heat3d(Size size) : n(pick(size, 21, 102, 312)) {}

  template <class Visit> void arrays(Visit visit) {
    visit(a, n * n * n, Role::InOut, Between{0, 1});
    visit(b, n * n * n, Role::InOut, Between{0, 1});
  }

  [[nodiscard]] double bytes() const { return 8.0 * n * n * n * 4; }

  template <class Field> PERF_ITEM void diffuse(Field &from, Field &to, Index at) {
    const auto along = [&](Index stride) {
      return 0.125 * (from[at + stride] - 2 * from[at] + from[at - stride]);
    };
    to[at] = along(n * n) + along(n) + along(1) + from[at];
  }

  PERF_ITEM void there(Index k, Index j, Index i) { diffuse(a, b, (k * n + j) * n + i); }
  PERF_ITEM void back(Index k, Index j, Index i) { diffuse(b, a, (k * n + j) * n + i); }

  void launches() {
    const Range inner{1, n - 1};
    S::each(Loop<&Heat3d::there>{}, *this, inner, inner, inner);
    S::each(Loop<&Heat3d::back>{}, *this, inner, inner, inner);
  }
};

} // namespace perf::raja
