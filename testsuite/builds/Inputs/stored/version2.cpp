// The source of version2.o. It is compiled against the headers of that day, and never again:
//
//     gpuc -std=c++17 -O2 --offload-arch=sm_90,gfx942 -ffile-prefix-map=$PWD=. -c version2.cpp
//
// with the gpuc of the commit that last changed version2.o.
#include <gpuc/gpuc.hpp>

#include <cstdio>
#include <vector>

namespace {

long weigh(const std::vector<int> &values) {
  return gpuc::reduce(values.size(), 0L, std::plus<>{},
                      [&](std::size_t i) { return static_cast<long>(i % 7 + 1) * values[i]; });
}

void shift(std::vector<int> &rows, int length, int distance) {
  gpuc::parallel_teams(rows.size() / 64, gpuc::shape<8, 8>(), [&](auto team, int t) {
    const gpuc::scratch<int, 1> extra(team);
    const gpuc::scratch<int> line(team, length);
    line.fill(team, t);
    extra[0] = 5;
    team.each([&](int y, int x) { line[8 * y + x] = line[8 * y + x + distance] + x; });
    team.each([&](int y, int x) { rows[64 * t + 8 * y + x] = line[8 * x + y] + extra[0]; });
  });
}

} // namespace

int main() {
  for (const int n : {33, 700}) {
    const std::size_t size = static_cast<std::size_t>(n) * n;
    std::vector<int> a(size), product(size), bins(16);
    gpuc::parallel_for(gpuc::grid{n, n}, [&](int j, int i) { a[j * n + i] = (j + 3 * i) % 16; });
    gpuc::parallel_for(gpuc::grid{n, n}, [&](int j, int i) {
      for (int k = 0; k < n; ++k)
        product[j * n + i] += a[j * n + k] * a[k * n + i];
    });
    gpuc::parallel_for(size, [&](std::size_t i) { gpuc::atomic_add(bins[a[i]], 1); });
    std::printf("product %ld, bins %ld\n", weigh(product), weigh(bins));
  }

  std::vector<int> rows(640);
  shift(rows, 128, 64);
  std::printf("teams %ld\n", weigh(rows));
  try {
    shift(rows, 128, 63);
  } catch (const gpuc::error &failure) {
    std::printf("refused: %s\n", failure.what());
  }
}
