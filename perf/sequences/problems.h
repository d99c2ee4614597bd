// Sequences of separate loops. The parameter `S` is the contender's side. It has `Array`s without
// first values, `each` and `sum` over one dimension, `each` over two, `wait`, and `endStep`, which
// keeps one timed step from being fused with the next.
#pragma once

#include "perf/rajaperf/problems/halo.h"
#include "perf/sequences/sides.h"

#include <memory>

namespace perf::sequences {

template <class S, class T = double> using Array = typename S::template Array<T>;

/// Scratch that is made anew for each use.
template <class S> struct FreshScratch {
  int count;
  [[nodiscard]] auto take() const { return S::template make<double>(count); }
};

struct Seed {
  double *to;
  PERF_ITEM void operator()(int i) const { to[i] = 1 + i % 17 / 16.0; }
};

struct Weigh {
  const double *from;
  PERF_ITEM double operator()(int i) const { return from[i] * (1 + i % 5); }
};

template <class S> Array<S> seeded(int n) {
  Array<S> array = S::template make<double>(n);
  S::each(n, Seed{array.data()});
  return array;
}

struct Scale {
  double *to;
  const double *from;
  PERF_ITEM void operator()(int i) const { to[i] = 0.5 * from[i] + 1; }
};

struct Smooth {
  double *to;
  const double *from;
  PERF_ITEM void operator()(int i) const { to[i + 1] = 0.5 * (from[i] + from[i + 2]); }
};

/// Twenty launches, each of which reads what the last has written.
template <class S, class Item> struct Chain {
  int n;
  Array<S> a = seeded<S>(n + 2), b = seeded<S>(n + 2);

  void step() {
    for (int pair = 0; pair < 10; ++pair) {
      S::each(n, Item{b.data(), a.data()});
      S::each(n, Item{a.data(), b.data()});
    }
  }
  double checksum() { return S::sum(n, Weigh{a.data()}); }
};

/// Two loops pass values through an array. CUDA keeps that, and gpuc makes it anew at each step.
template <class S> struct Temporary {
  int n;
  Array<S> a = seeded<S>(n), b = seeded<S>(n);
  typename S::Scratch scratch{n};

  void step() {
    auto &&between = scratch.take();
    S::each(n, Scale{between.data(), a.data()});
    S::each(n, Scale{b.data(), between.data()});
  }
  double checksum() { return S::sum(n, Weigh{b.data()}); }
};

/// The result has a margin that is narrower by one cell.
struct Mean {
  double *to;
  const double *from;
  int width;
  PERF_ITEM void operator()(int j, int i) const {
    const int at = (j + 1) * (width + 2) + i + 1;
    to[j * width + i] = 0.2 * (from[at] + from[at - 1] + from[at + 1] + from[at - width - 2] +
                               from[at + width + 2]);
  }
};

template <class S> struct TwoJacobiSteps {
  int n;
  Array<S> a = seeded<S>((n + 4) * (n + 4)), b = seeded<S>(n * n);
  typename S::Scratch scratch{(n + 2) * (n + 2)};

  void step() {
    auto &&between = scratch.take();
    S::each(n + 2, n + 2, Mean{between.data(), a.data(), n + 2});
    S::each(n, n, Mean{b.data(), between.data(), n});
  }
  double checksum() { return S::sum(n * n, Weigh{b.data()}); }
};

struct Pack {
  raja::Message message;
  PERF_ITEM void operator()(int k) const { raja::Message(message).pack(k); }
};

struct Unpack {
  raja::Message message;
  PERF_ITEM void operator()(int k) const { raja::Message(message).unpack(k); }
};

/// HALO_PACKING, with one wait after packing and one after unpacking.
template <class S> class Halo {
public:
  explicit Halo(int side) : size((side + 2) * (side + 2) * (side + 2)) {
    Cube cube(raja::Size::Small);
    cube.side = side;
    for (int f = 0; f < Cube::fieldCount; ++f)
      fields.push_back(seeded<S>(size));
    for (int to = 0; to < Cube::neighbours; ++to) {
      const int length = static_cast<int>(cube.length(to));
      const auto list = [&](int depth) {
        std::vector<int> cells(length);
        for (int k = 0; k < length; ++k)
          cells[k] = static_cast<int>(cube.facing(to, depth)(k, 0));
        return S::copyOf(cells);
      };
      sides.push_back({length, list(1), list(0), seeded<S>(Cube::fieldCount * length)});
    }
  }

  void step() {
    visit<Pack>(&Side::edge);
    visit<Unpack>(&Side::ghosts);
  }
  double checksum() { return S::sum(size, Weigh{fields.back().data()}); }

private:
  using Cube = raja::HaloPacking<raja::Pointers>;
  struct Side {
    int length;
    Array<S, int> edge, ghosts;
    Array<S> message;
  };

  template <class Item> void visit(Array<S, int> Side::*list) {
    for (Side &side : sides)
      for (int f = 0; f < Cube::fieldCount; ++f)
        S::each(side.length, Item{{side.message.data() + std::ptrdiff_t{f} * side.length,
                                   (side.*list).data(), fields[f].data()}});
    S::wait();
  }

  int size;
  std::vector<Array<S>> fields;
  std::vector<Side> sides;
};

/// The Laplacian on a cube whose rows and planes run on into each other.
struct Apply {
  double *to;
  const double *from;
  int side, n;
  PERF_ITEM double at(int i) const { return 0 <= i && i < n ? from[i] : 0; }
  PERF_ITEM void operator()(int i) const {
    to[i] = 6 * from[i] - at(i - 1) - at(i + 1) - at(i - side) - at(i + side) -
            at(i - side * side) - at(i + side * side);
  }
};

struct Combine {
  double *to;
  double own, weight;
  const double *from;
  PERF_ITEM void operator()(int i) const { to[i] = own * to[i] + weight * from[i]; }
};

struct Product {
  const double *a, *b;
  PERF_ITEM double operator()(int i) const { return a[i] * b[i]; }
};

/// Up to 50 steps of conjugate gradients, with their test of convergence.
template <class S> struct ConjugateGradients {
  int side;
  int n = side * side * side;
  Array<S> b = seeded<S>(n), x = seeded<S>(n), r = seeded<S>(n), p = seeded<S>(n), q = seeded<S>(n);

  void combine(Array<S> &to, double own, double weight, Array<S> &from) {
    S::each(n, Combine{to.data(), own, weight, from.data()});
  }
  void step() {
    combine(x, 0, 0, b);
    combine(r, 0, 1, b);
    combine(p, 0, 1, b);
    double square = S::sum(n, Product{r.data(), r.data()});
    for (int k = 0; k < 50 && square > 1e-12 * n; ++k) {
      S::each(n, Apply{q.data(), p.data(), side, n});
      const double alpha = square / S::sum(n, Product{p.data(), q.data()});
      combine(x, 1, alpha, p);
      combine(r, 1, -alpha, q);
      const double next = S::sum(n, Product{r.data(), r.data()});
      combine(p, next / square, 1, r);
      square = next;
    }
  }
  double checksum() { return S::sum(n, Weigh{x.data()}); }
};

template <class S, class P> Entry entryOf(const std::string &name, double target, int size) {
  return {name, target, [size] {
            const std::shared_ptr<P> problem(new P{size});
            return Instance{[problem] {
                              problem->step();
                              S::endStep();
                            },
                            [problem] { return problem->checksum(); }, S::wait};
          }};
}

template <class S> std::vector<Entry> entriesOf(bool isSmall) {
  const auto size = [&](int small, int large) { return isSmall ? small : large; };
  return {entryOf<S, Chain<S, Scale>>("20 launches, item by item, 1,000", 2.5, 1000),
          entryOf<S, Chain<S, Smooth>>("20 stencils, 1,000", 2.5, 1000),
          entryOf<S, Chain<S, Scale>>("20 launches, item by item, 100,000", 0, size(5003, 100'000)),
          entryOf<S, Chain<S, Smooth>>("20 stencils, 100,000", 0, size(5003, 100'000)),
          entryOf<S, Halo<S>>("HALO_PACKING with two waits", 5, size(13, 100)),
          entryOf<S, Temporary<S>>("a temporary of 8,000", 0, 8000),
          entryOf<S, Temporary<S>>("a temporary of 24M", 0, size(50'003, 24'000'000)),
          entryOf<S, TwoJacobiSteps<S>>("two Jacobi steps, 8192^2", 1.8, size(75, 8192)),
          entryOf<S, ConjugateGradients<S>>("conjugate gradients, 48^3", 2.5, size(11, 48)),
          entryOf<S, ConjugateGradients<S>>("conjugate gradients, 200^3", 0, size(17, 200))};
}

} // namespace perf::sequences
