// No use of gpuc changes the program's `errno`, not even the first.
// RUN: %gpuc %gpus -O1 %s -o %t && %on-devices %t && %on-devices %t standard
#include <gpuc/gpuc.hpp>

#include <cerrno>
#include <execution>
#include <string>

int main(int argc, char **) {
  std::vector<int> cells(100'000);
  errno = EDOM;
  if (argc > 1) {
    std::fill(std::execution::par, cells.begin(), cells.end(), 1);
    // No kernel can do this, so it starts the host's threads.
    std::for_each(std::execution::par, cells.begin(), cells.end(),
                  [](int &cell) { cell = std::stoi(std::to_string(cell)); });
  }
  {
    const gpuc::resident keep{cells};
    gpuc::parallel_for(cells.size(), [&](int i) { cells[i] = 2; });
  }
  gpuc::synchronize();
  return errno != EDOM || cells.back() != 2;
}
