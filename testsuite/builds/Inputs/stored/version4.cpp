// The source of version4.o and, with -DWAITS, of code2_kernels.o. It is compiled against the
// headers of that day, and never again:
//
//     gpuc -std=c++17 -O2 --offload-arch=sm_90,gfx942 -ffile-prefix-map=$PWD=. -c version4.cpp
//
// with the gpuc of the commit that last changed those objects.
#include <gpuc/gpuc.hpp>

#include <cstdio>
#include <vector>

#ifdef WAITS
[[gpuc::device]] int twice(int value);
#else
static int twice(int value) { return 2 * value; }
#endif

namespace {

int offset = 0;

struct Shape {
  virtual ~Shape() = default;
  [[nodiscard]] virtual int corners() const = 0;
};

struct Polygon : Shape {
  [[nodiscard]] int corners() const override { return sides; }
  int sides = 5;
};

void scatter(const int *order, int *y, int count) try {
  gpuc::parallel_for(count, [=](int i) { y[order[i]] = twice(i) + offset; });
  std::printf("first %d\n", y[0]);
} catch (const gpuc::error &failure) {
  std::printf("refused: %s\n", failure.what());
}

[[gnu::noinline]] void fillRows(const Shape &shape) {
  std::vector<std::vector<int>> rows(3, std::vector<int>(4));
  gpuc::parallel_for(gpuc::grid{3, 4}, [&](int j, int i) { rows[j][i] = shape.corners() * j + i; });
  std::printf("row %d\n", rows[2][3]);
}

} // namespace

int main() {
  int order[] = {2, 1, 0, 3};
  std::vector<int> y(4);
  offset = 100;
  scatter(order, y.data(), 4);
  scatter(order, y.data(), 5);
  order[3] = 1;
  scatter(order, y.data(), 4);
  fillRows(Polygon());
}
