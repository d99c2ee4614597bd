// A time loop without kernels. It prints how many values are wrong, and at how many of 20 steps the
// cells have stayed on the device. With an argument, they are resident.
#include "solver.h"
#include "testsuite/support/guard.h"

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <thread>

namespace {

long wrongIn(const std::vector<int> &cells, int wanted) {
  return std::ssize(cells) - std::ranges::count(cells, wanted);
}

long wrongThroughFile(std::vector<int> &cells, int wanted) {
  std::vector<int> saved(cells.size());
  struct Source : std::streambuf {
    Source(char *first, std::size_t bytes) { setg(first, first, first + bytes); }
  } source(reinterpret_cast<char *>(cells.data()), cells.size() * sizeof(int));
  if (wanted == 4)
    std::ofstream("cells.bin") << &source;
  const std::unique_ptr<FILE, int (*)(FILE *)> file(
      std::fopen("cells.bin", wanted == 4 ? "r" : "w+"), std::fclose);
  if (wanted != 4)
    std::fwrite(cells.data(), sizeof(int), cells.size(), file.get());
  std::fseek(file.get(), 0, SEEK_SET);
  std::fread(saved.data(), sizeof(int), saved.size(), file.get());
  return wrongIn(saved, wanted);
}

} // namespace

int main(int argc, char **) try {
  const std::unique_ptr<Solver> solver = makeSolver();
  long wrong = 0;
  int stayed = 0;
  for (int round = 0; round < 2; ++round) {
    std::vector<int> cells(50'000, round);
    const gpuc::resident keep{gpuc::view(cells.data(), argc > 1 ? cells.size() : 0)};
    for (int step = round + 1; step <= round + 10; ++step) {
      solver->step(cells);
      stayed += isStale(&cells[cells.size() / 2]) ? 1 : 0;
      if (step == 2)
        wrong += wrongIn(cells, step);
      else if (step == 4 || step == 5)
        wrong += wrongThroughFile(cells, step);
      else if (step == 6)
        std::thread([&] { wrong += wrongIn(cells, step); }).join();
      else if (step == 8)
        cells.resize(3 * cells.size(), step);
    }
    wrong += cells[12'345] == round + 10 ? 0 : 1;
  }
  std::printf("%ld wrong, %d stayed\n", wrong, stayed);
} catch (const std::exception &error) {
  std::puts(error.what());
  return 1;
}
