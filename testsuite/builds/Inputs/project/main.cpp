#include <cstdio>

extern "C" int firstValue();
void addStep(int *cells, int count);
void times2(int *cells, int count);
void times3(int *cells, int count);

int main() {
  int cells[] = {firstValue(), 10};
  times2(cells, 2);
  addStep(cells, 2);
  times3(cells, 2);
  std::printf("cells: %d %d\n", cells[0], cells[1]);
}
