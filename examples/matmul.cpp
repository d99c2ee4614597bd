// Multiplies two matrices in tiles. A team computes 64 x 64 elements of the product, from strips of
// the factors that it stages in scratch, and each of its items keeps 4 x 4 sums in registers.
//
//     gpuc -O2 matmul.cpp -o matmul && ./matmul [ROWS [COLUMNS [DEPTH]]]

#include "support/command_line.hpp"

#include <gpuc/gpuc.hpp>

#include <array>
#include <cmath>
#include <cstdio>
#include <vector>

namespace {

using Matrix = gpuc::view<double, 2>;

constexpr int side = 16, each = 4, tile = side * each;

void multiply(Matrix c, gpuc::view<const double, 2> a, gpuc::view<const double, 2> b) {
  const int rows = static_cast<int>(c.extent(0)), columns = static_cast<int>(c.extent(1));
  const int depth = static_cast<int>(a.extent(1));
  const gpuc::grid tiles{(rows + tile - 1) / tile, (columns + tile - 1) / tile};

  gpuc::parallel_teams(tiles, gpuc::shape<side, side>(), [=](auto team, int down, int across) {
    const gpuc::scratch<double, tile, side> left(team);
    const gpuc::scratch<double, side, tile> right(team);
    gpuc::per_item sums(team, std::array<std::array<double, each>, each>{});
    const int top = tile * down, first = tile * across;

    for (int start = 0; start < depth; start += side) {
      team.each([&](int y, int x) {
        for (int m = 0; m < tile; m += side) {
          const int row = top + m + y, column = first + m + x;
          left(m + y, x) = row < rows && start + x < depth ? a(row, start + x) : 0;
          right(y, m + x) = start + y < depth && column < columns ? b(start + y, column) : 0;
        }
      });
      team.each([&](int y, int x) {
        for (int k = 0; k < side; ++k)
          for (int j = 0; j < each; ++j)
            for (int i = 0; i < each; ++i)
              (*sums)[j][i] += left(side * j + y, k) * right(k, side * i + x);
      });
    }

    team.each([&](int y, int x) {
      for (int j = 0; j < each; ++j)
        for (int i = 0; i < each; ++i)
          if (const int row = top + side * j + y, column = first + side * i + x;
              row < rows && column < columns)
            c(row, column) = (*sums)[j][i];
    });
  });
}

void run(const CommandLine &line) {
  const int rows = line.count(0, 1000, 30'000);
  const int columns = line.count(1, rows, 30'000), depth = line.count(2, rows, 30'000);
  std::vector<double> aData(std::size_t{1} * rows * depth), bData(std::size_t{1} * depth * columns);
  std::vector<double> cData(std::size_t{1} * rows * columns);
  const Matrix a(aData, rows, depth), b(bData, depth, columns), c(cData, rows, columns);
  gpuc::parallel_for(gpuc::grid{rows, depth}, [=](int j, int k) { a(j, k) = (j + 2 * k) % 7 - 2; });
  gpuc::parallel_for(gpuc::grid{depth, columns}, [=](int k, int i) { b(k, i) = (k ^ i) % 5; });

  multiply(c, a, b);

  // The elements are small integers, so the plain loop must agree exactly.
  const long wrong = gpuc::reduce(gpuc::grid{rows, columns}, 0L, std::plus<>(), [=](int j, int i) {
    double sum = 0;
    for (int k = 0; k < depth; ++k)
      sum += a(j, k) * b(k, i);
    return sum == c(j, i) ? 0L : 1L;
  });
  if (wrong != 0)
    throw std::runtime_error(std::to_string(wrong) + " elements differ from the plain loop's");
  const double squares =
      gpuc::reduce(cData.size(), 0.0, std::plus<>(), [&](auto i) { return cData[i] * cData[i]; });
  std::printf("device: %s\nnorm: %.9e\n", gpuc::device_name().c_str(), std::sqrt(squares));
}

} // namespace

int main(int argc, char **argv) {
  return CommandLine::run(argc, argv, {"matmul [ROWS [COLUMNS [DEPTH]]]", 0, 3}, run);
}
