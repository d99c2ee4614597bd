// Loops over the zones of a logically rectangular mesh, whose arrays are flat and have ghosts.
#pragma once

#include "perf/rajaperf/problems/problem.h"

namespace perf::raja {

/// A square or a cube, with two layers of ghost nodes below it and one above. A zone has the index
/// of its lowest corner.
struct Mesh {
  Index side, row, plane, nodes, zones;

  Mesh(int rank, Index side)
      : side(side), row(side + 4), plane(row * row), nodes(rank == 2 ? plane : plane * row),
        zones(rank == 2 ? side * side : side * side * side) {}

  /// From a zone to its corner whose steps in x, y and z are the bits of `c`.
  [[nodiscard]] PERF_ITEM Index corner(int c) const {
    return (c & 1) + (c >> 1 & 1) * row + (c >> 2) * plane;
  }

  /// The values of the list of zones that are no ghosts.
  [[nodiscard]] auto realZones() const {
    return [*this](Index k, double) {
      const Index inPlane = 2 + k % side + (2 + k / side % side) * row;
      return nodes == plane ? inPlane : inPlane + (2 + k / (side * side)) * plane;
    };
  }

  /// The values of one coordinate, a little distorted, whose nodes are `stride` apart.
  [[nodiscard]] auto coordinate(Index stride) const {
    return [*this, stride](Index node, double random) {
      return static_cast<double>(1 + node / stride % row) + 0.2 * random;
    };
  }
};

/// The divergence of a velocity in cylindrical coordinates, on quadrilaterals.
template <class S> struct DelDotVec2d : Problem {
  static constexpr const char *name = "DEL_DOT_VEC_2D";
  Mesh mesh;
  double half = 0.5, tiny = 1e-20;
  List<S> real{};
  In<S> x{}, y{}, u{}, v{};
  Out<S> divergence{};

  explicit DelDotVec2d(Size size) : mesh(2, pick(size, 74, 1000, 4000)) {}

  template <class Visit> void arrays(Visit visit) {
    visit(real, mesh.zones, Role::In, mesh.realZones());
    visit(x, mesh.nodes, Role::In, mesh.coordinate(1));
    visit(y, mesh.nodes, Role::In, mesh.coordinate(mesh.row));
    visit(u, mesh.nodes, Role::In, Between{-1, 1});
    visit(v, mesh.nodes, Role::In, Between{-1, 1});
    visit(divergence, mesh.nodes, Role::Out, Between{0, 1});
  }

  [[nodiscard]] double bytes() const { return 8.0 * mesh.zones * 6; }

  /// A field's differences along the zone's two axes, and its sum over the corners.
  struct Slopes {
    double alongI, alongJ, sum;
  };

  template <class Field> PERF_ITEM Slopes slopes(const Field &f, Index i) {
    const double a = f[i], b = f[i + 1], c = f[i + mesh.row], d = f[i + mesh.row + 1];
    return {half * (b + d - c - a), half * (d + c - a - b), a + b + c + d};
  }

  PERF_ITEM void zone(Index i) {
    const Slopes dx = slopes(x, i), dy = slopes(y, i), du = slopes(u, i), dv = slopes(v, i);
    const double perArea = 1 / (dx.alongI * dy.alongJ - dx.alongJ * dy.alongI + tiny);
    divergence[i] = perArea * (du.alongI * dy.alongJ - du.alongJ * dy.alongI) +
                    perArea * (dv.alongJ * dx.alongI - dv.alongI * dx.alongJ) + dv.sum / dy.sum;
  }

  PERF_ITEM void listed(Index k) { zone(real[k]); }
  void launches() { S::each(Loop<&DelDotVec2d::listed>{}, *this, mesh.zones); }
};

struct Point {
  double x, y, z;
  PERF_ITEM Point operator+(Point b) const { return {x + b.x, y + b.y, z + b.z}; }
  PERF_ITEM Point operator-(Point b) const { return {x - b.x, y - b.y, z - b.z}; }
};

PERF_ITEM inline double tripleProduct(Point a, Point b, Point c) {
  return a.x * (b.y * c.z - b.z * c.y) + a.y * (b.z * c.x - b.x * c.z) +
         a.z * (b.x * c.y - b.y * c.x);
}

/// Twelve times the volume of a hexahedron with bilinear faces. `at(c)` is its corner `c`.
template <class Corner> PERF_ITEM inline double twelveVolumes(Corner at) {
  const Point low = at(0), high = at(7);
  const Point a = high - at(1), b = high - at(2), c = high - at(4);
  const Point d = at(6) - low, e = at(5) - low, f = at(3) - low;
  return tripleProduct(a + d, b, f) + tripleProduct(d, b + e, c) + tripleProduct(a, e, c + f);
}

/// The volumes of all zones in one stretch of indices, which includes ghosts.
template <class S> struct Vol3d : Problem {
  static constexpr const char *name = "VOL3D";
  Mesh mesh;
  Index first = mesh.corner(7), end = mesh.nodes - mesh.corner(7);
  double twelfth = 1.0 / 12;
  In<S> x{}, y{}, z{};
  Out<S> volume{};

  explicit Vol3d(Size size) : mesh(3, pick(size, 18, 100, 280)) {}

  template <class Visit> void arrays(Visit visit) {
    visit(x, mesh.nodes, Role::In, mesh.coordinate(1));
    visit(y, mesh.nodes, Role::In, mesh.coordinate(mesh.row));
    visit(z, mesh.nodes, Role::In, mesh.coordinate(mesh.plane));
    visit(volume, mesh.nodes, Role::Out, Between{0, 1});
  }

  [[nodiscard]] double bytes() const { return 8.0 * (end - first) * 4; }

  PERF_ITEM void zone(Index i) {
    volume[i] = twelfth * twelveVolumes([&](int c) {
                  const Index node = i + mesh.corner(c);
                  return Point{x[node], y[node], z[node]};
                });
  }

  void launches() { S::each(Loop<&Vol3d::zone>{}, *this, Range{first, end}); }
};

/// A matrix with a band for each of a zone's 27 neighbours, times a vector. It is symmetric, so
/// only the bands up to the diagonal are stored.
template <class S> struct Matvec3dStencil : Problem {
  static constexpr const char *name = "MATVEC_3D_STENCIL";
  Mesh mesh;
  List<S> real{};
  In<S> bands[14]{}, x{};
  Out<S> product{};

  explicit Matvec3dStencil(Size size) : mesh(3, pick(size, 18, 100, 200)) {}

  template <class Visit> void arrays(Visit visit) {
    visit(real, mesh.zones, Role::In, mesh.realZones());
    for (auto &band : bands)
      visit(band, mesh.nodes, Role::In, Between{0, 1});
    visit(x, mesh.nodes, Role::In, Between{0, 1});
    visit(product, mesh.nodes, Role::Out, Between{0, 1});
  }

  [[nodiscard]] double bytes() const { return 8.0 * mesh.zones * 17; }

  PERF_ITEM void zone(Index i) {
    double sum = 0;
#pragma unroll
    for (int b = 0; b < 27; ++b) {
      const Index other = i + (b / 9 - 1) * mesh.plane + (b / 3 % 3 - 1) * mesh.row + b % 3 - 1;
      sum += (b < 14 ? bands[b][i] : bands[26 - b][other]) * x[other];
    }
    product[i] = sum;
  }

  PERF_ITEM void listed(Index k) { zone(real[k]); }
  void launches() { S::each(Loop<&Matvec3dStencil::listed>{}, *this, mesh.zones); }
};

/// Each zone gives an eighth of its volume to each of its corners, atomically.
template <class S> struct NodalAccumulation3d : Problem {
  static constexpr const char *name = "NODAL_ACCUMULATION_3D";
  Mesh mesh;
  List<S> real{};
  In<S> volume{};
  Out<S> nodal{};

  explicit NodalAccumulation3d(Size size) : mesh(3, pick(size, 18, 100, 280)) {}

  template <class Visit> void arrays(Visit visit) {
    visit(real, mesh.zones, Role::In, mesh.realZones());
    visit(volume, mesh.nodes, Role::In, Between{0, 1});
    visit(nodal, mesh.nodes, Role::InOut, Between{0, 1});
  }

  [[nodiscard]] double bytes() const { return 8.0 * mesh.zones * 4; }

  PERF_ITEM void zone(Index i) {
    const double share = 0.125 * volume[i];
    for (int c = 0; c < 8; ++c)
      S::atomicAdd(nodal[i + mesh.corner(c)], share);
  }

  PERF_ITEM void listed(Index k) { zone(real[k]); }
  void launches() { S::each(Loop<&NodalAccumulation3d::listed>{}, *this, mesh.zones); }
};

} // namespace perf::raja
