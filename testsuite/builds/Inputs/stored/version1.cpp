// The source of version1.o. It is compiled against the headers of that day, and never again:
//
//     gpuc -std=c++17 -O2 --offload-arch=sm_90,gfx942 -ffile-prefix-map=$PWD=. -c version1.cpp
//
// with the gpuc of commit d6172eb, which is the first release.
#include <gpuc/gpuc.hpp>

#include <cstdio>
#include <vector>

int main() try {
  std::vector<int> cells(1000, 1);
  const int n = static_cast<int>(cells.size());
  const auto sum = [&] {
    return gpuc::reduce(n, 0, std::plus<>{}, [&](int i) { return cells[i]; });
  };
  const auto addIndices = [&](int count) {
    gpuc::parallel_for(count, [&](int i) { cells[i] += i; });
  };

  addIndices(n);
  std::printf("loop %d, sum %d on %s\n", cells[999], sum(), gpuc::device_name().c_str());
  {
    gpuc::resident keep{cells};
    addIndices(n);
    std::printf("read %d\n", keep.read(cells)[999]);
    keep.write(cells)[0] += 7;
    std::printf("written %d\n", sum());
    for (int &cell : keep.overwrite(cells))
      cell = 2;
    addIndices(n);
    gpuc::synchronize();
  }
  std::printf("back %d\n", cells[999]);

  try {
    addIndices(n + 1);
  } catch (const gpuc::error &error) {
    std::printf("refused: %s\n", error.what());
  }
  gpuc::parallel_for(n, [&](int i) {
    if (cells[i] == 7) {
      std::printf("item %d gives up\n", i);
      gpuc::fail(42);
    }
  });
  return 1;
} catch (const gpuc::error &error) {
  std::printf("failed with %d: %s\n", error.code(), error.what());
  return 0;
}
