// The source of version5.o. It is compiled against the headers of that day, and never again:
//
//     gpuc -std=c++17 -O2 --offload-arch=sm_90,gfx942 -ffile-prefix-map=$PWD=. -c version5.cpp
//
// with the gpuc of the commit that last changed that object, and a like map for its headers.
#include <cstdio>
#include <cstdlib>
#include <execution>
#include <vector>

int main() {
  using std::execution::par;
  std::vector<long> x(5000, 1), y(5000);
  std::inclusive_scan(par, x.begin(), x.end(), x.begin());
  std::transform(par, x.begin(), x.end(), y.begin(), [](long each) { return 2 * each; });
  std::for_each(par, y.begin(), y.end(), [](long &each) { each += std::getenv("") ? 0 : 1; });
  long total = 0;
  std::for_each(par, x.begin(), x.end(), [&](long each) { total += each; });
  std::printf("sums %ld and %ld\n", total, std::reduce(par, y.begin(), y.end()));
}
