// The two ends of a halo exchange: many launches, most of them tiny.
#pragma once

#include "perf/rajaperf/problems/problem.h"

namespace perf::raja {

/// One launch's part of a message, for the baselines.
struct Message {
  double *slots;
  const int *cells;
  double *field;

  PERF_ITEM void pack(Index k) { slots[k] = field[cells[k]]; }
  PERF_ITEM void unpack(Index k) { field[cells[k]] = slots[k]; }
};

/// Three fields of a cube, with one layer of ghosts, go to and come from its 26 neighbours.
template <class S> struct HaloPacking : Problem {
  static constexpr const char *name = "HALO_PACKING";
  static constexpr int fieldCount = 3, neighbours = 26;
  Index side;
  Out<S> fields[fieldCount]{}, sent[neighbours]{}, received[neighbours]{};
  List<S, int> edges[neighbours]{}, ghosts[neighbours]{};

  explicit HaloPacking(Size size) : side(pick(size, 13, 100, 300)) {}

  /// -1, 0 or 1: where a neighbour lies along an axis.
  static int direction(int neighbour, int axis) {
    const int code = neighbour < 13 ? neighbour : neighbour + 1;
    return code / (axis == 0 ? 1 : axis == 1 ? 3 : 9) % 3 - 1;
  }

  [[nodiscard]] Index length(int neighbour) const {
    Index cells = 1;
    for (int axis = 0; axis < 3; ++axis)
      cells *= direction(neighbour, axis) == 0 ? side : 1;
    return cells;
  }

  /// The values of the list of cells that face a neighbour, `depth` layers from the outside.
  [[nodiscard]] auto facing(int neighbour, Index depth) const {
    return [neighbour, depth, side = side](Index k, double) {
      Index cell = 0, stride = 1;
      for (int axis = 0; axis < 3; ++axis, stride *= side + 2) {
        const int way = direction(neighbour, axis);
        cell += stride * (way < 0 ? depth : way > 0 ? side + 1 - depth : 1 + k % side);
        k /= way == 0 ? side : 1;
      }
      return cell;
    };
  }

  template <class Visit> void arrays(Visit visit) {
    for (auto &field : fields)
      visit(field, (side + 2) * (side + 2) * (side + 2), Role::InOut, Between{0, 1});
    for (int to = 0; to < neighbours; ++to) {
      visit(edges[to], length(to), Role::In, facing(to, 1));
      visit(ghosts[to], length(to), Role::In, facing(to, 0));
      visit(sent[to], fieldCount * length(to), Role::Out, Between{0, 1});
      visit(received[to], fieldCount * length(to), Role::In, Between{0, 1});
    }
  }

  [[nodiscard]] double bytes() const {
    return 2.0 * fieldCount * (6 * side * side + 12 * side + 8) * (4 + 8 + 8);
  }

  /// The host waits for each message, as it must before it sends that.
  void launches() {
    for (int to = 0; to < neighbours; ++to) {
      for (int f = 0; f < fieldCount; ++f)
        S::each(Loop<&Message::pack>{}, Message{sent[to] + f * length(to), edges[to], fields[f]},
                length(to));
      S::wait();
    }
    for (int from = 0; from < neighbours; ++from)
      for (int f = 0; f < fieldCount; ++f)
        S::each(Loop<&Message::unpack>{},
                Message{received[from] + f * length(from), ghosts[from], fields[f]}, length(from));
    S::wait();
  }
};

} // namespace perf::raja
