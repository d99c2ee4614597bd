#include "perf/teams/teams.h"

#include <gpuc/gpuc.hpp>

#include <array>
#include <memory>

namespace perf {
namespace {

using gpuc::scratch;

gpuc::grid<2> tilesOf(int n, int side) { return {(n + side - 1) / side, (n + side - 1) / side}; }

template <int Rows, int Side> void transpose(int n, const Matrix &a, Matrix &c) {
  gpuc::parallel_teams(tilesOf(n, Side), gpuc::shape<Rows, Side>(),
                       [&](auto team, int down, int across) {
                         const scratch<float, Side, Side + 1> tile(team);
                         const int top = Side * down, left = Side * across;
                         team.each([&](int y, int x) {
                           for (int k = 0; k < Side; k += Rows)
                             if (top + k + y < n && left + x < n)
                               tile(k + y, x) = a[(top + k + y) * n + left + x];
                         });
                         team.each([&](int y, int x) {
                           for (int k = 0; k < Side; k += Rows)
                             if (left + k + y < n && top + x < n)
                               c[(left + k + y) * n + top + x] = tile(x, k + y);
                         });
                       });
}

/// A team has `Side` x `Side` items, and each of those `Each` x `Each` elements.
template <int Side, int Each> void multiply(int n, const Matrix &a, const Matrix &b, Matrix &c) {
  constexpr int tile = Side * Each;
  gpuc::parallel_teams(
      tilesOf(n, tile), gpuc::shape<Side, Side>(), [&](auto team, int down, int across) {
        const scratch<float, tile, Side> left(team);
        const scratch<float, Side, tile> right(team);
        gpuc::per_item sums(team, std::array<std::array<float, Each>, Each>{});
        const int top = tile * down, first = tile * across;
        for (int start = 0; start < n; start += Side) {
          team.each([&](int y, int x) {
            for (int m = 0; m < tile; m += Side) {
              const int row = top + m + y, column = first + m + x;
              left(m + y, x) = row < n && start + x < n ? a[row * n + start + x] : 0;
              right(y, m + x) = start + y < n && column < n ? b[(start + y) * n + column] : 0;
            }
          });
          team.each([&](int y, int x) {
            for (int k = 0; k < Side; ++k)
              for (int j = 0; j < Each; ++j)
                for (int i = 0; i < Each; ++i)
                  (*sums)[j][i] += left(Side * j + y, k) * right(k, Side * i + x);
          });
        }
        team.each([&](int y, int x) {
          for (int j = 0; j < Each; ++j)
            for (int i = 0; i < Each; ++i)
              if (const int row = top + Side * j + y, column = first + Side * i + x;
                  row < n && column < n)
                c[row * n + column] = (*sums)[j][i];
        });
      });
}

struct State {
  State(const Matrix &a, const Matrix &b) : c(a.size()), keep{a, b, c} {}
  Matrix c;
  gpuc::resident keep;
};

} // namespace

TiledRun gpucRun(Tiled kernel, int n, const Matrix &a, const Matrix &b) {
  const auto state = std::make_shared<State>(a, b);
  return {[=, &a, &b](int calls) {
            for (int call = 0; call < calls; ++call) {
              if (kernel == Tiled::Transpose)
                transpose<8, 32>(n, a, state->c);
              else if (kernel == Tiled::SmallTranspose)
                transpose<4, 4>(n, a, state->c);
              else if (kernel == Tiled::Product)
                multiply<32, 1>(n, a, b, state->c);
              else
                multiply<16, 4>(n, a, b, state->c);
            }
            gpuc::synchronize();
          },
          [=] {
            const auto values = state->keep.read(state->c);
            return Matrix(values.begin(), values.end());
          }};
}

} // namespace perf
