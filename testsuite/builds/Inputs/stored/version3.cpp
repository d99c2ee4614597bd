// The source of version3.o. It is compiled against the headers of that day, and never again:
//
//     gpuc -std=c++17 -O2 --offload-arch=sm_90,gfx942 -ffile-prefix-map=$PWD=. -c version3.cpp
//
// with the gpuc of the commit that last changed version3.o.
#include <gpuc/gpuc.hpp>

#include <array>
#include <cfenv>
#include <cstdio>
#include <vector>

namespace {

void fill(int shift, int divisor) try {
  std::vector<int> cells(64);
  const gpuc::view rows(cells, 8, 8);
  gpuc::parallel_for(gpuc::grid{4, 7},
                     [=](int j, int i) { rows(j, i + shift) = (30 * j + 8 * i) / divisor; });
  std::printf("cell %d\n", rows(1, 1 + shift));
} catch (const gpuc::error &failure) {
  std::printf("refused: %s\n", failure.what());
}

void useFrame() try {
  std::vector<double> y(2, 4000);
  gpuc::parallel_for(2, [&](int i) {
    std::array<double, 5000> line{};
    for (std::size_t k = 0; k < line.size(); ++k)
      line[k] = static_cast<double>(k) + 1.5 * i;
    y[i] = line[static_cast<std::size_t>(y[i])];
  });
  std::printf("frame %g\n", y[1]);
} catch (const gpuc::error &failure) {
  std::printf("refused: %s\n", failure.what());
}

} // namespace

int main() {
  fill(1, 2);
  fill(2, 2);
  fill(1, 0);
  useFrame();
  std::fesetround(FE_UPWARD);
  useFrame();
}
