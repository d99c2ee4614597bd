#include <gpuc/gpuc.hpp>

int main() { // NOLINT(bugprone-exception-escape): tests read what terminate prints.
  std::vector<int> squares(100);
  gpuc::parallel_for(squares.size(), [&](int i) { squares[i] = i * i; });
  std::printf("%d\n", squares[12]);
}
