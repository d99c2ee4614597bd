// The source of version9.o. It is compiled against the headers of that day, and never again:
//
//     gpuc -std=c++17 -O2 --offload-arch=sm_90,gfx942 -ffile-prefix-map=$PWD=. -c version9.cpp
//
// with the gpuc of the commit that last changed it and a like map for its headers, then stripped.
#include <gpuc/gpuc.hpp>

#include <cstdio>

int main() {
  // So many teams of six share their blocks and their warps.
  constexpr int teams = 100'001;
  std::vector<long> x(std::size_t{6} * teams);
  gpuc::parallel_teams(teams, gpuc::shape<6>(), [&](auto &team, int t) {
    gpuc::scratch<long, 6> own(team);
    team.each([&](int i) { own[i] = t + i; });
    team.each([&](int i) { x[6 * t + i] = i * own[5 - i]; });
  });
  long total = 0;
  for (const long each : x)
    total += each;
  std::printf("total %ld\n", total);
}
