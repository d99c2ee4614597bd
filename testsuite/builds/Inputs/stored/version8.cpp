// The source of version8.o. It is compiled against the headers of that day, and never again:
//
//     gpuc -std=c++17 -Og -g --offload-arch=sm_90,gfx9-4-generic
//       -ffile-prefix-map=$PWD=. -c version8.cpp
//
// with the gpuc of the commit that last changed it and a like map for its headers, then stripped.
#include <gpuc/gpuc.hpp>

#include <cstdio>

template <class Body> static void forall(int n, Body body) {
  gpuc::parallel_for(n, [=](int i) { body(i); });
}

int main() {
  std::vector<int> x(32);
  // Its options give each kernel a replay.
  forall(32, [&](int i) { x[i] = i; });
  gpuc::parallel_teams(1, gpuc::shape<32>(), [&](auto &team, int) {
    gpuc::scratch<int, 32> copy(team);
    team.each([&](int i) { copy[i] = x[i]; });
    team.each([&](int i) { x[i] = copy[31 - i]; });
  });
  std::printf("first %d, total %d\n", x[0],
              gpuc::reduce(32, 0, std::plus<>(), [&](int i) { return x[i]; }));
}
