// The source of version6.o. It is compiled against the headers of that day, and never again:
//
//     gpuc -std=c++17 -O2 --offload-arch=sm_90,gfx942 -ffile-prefix-map=$PWD=. -c version6.cpp
//
// with the gpuc of the commit that last changed that object, and a like map for its headers.
#include <gpuc/gpuc.hpp>

#include <cstdio>

namespace {

long run(int n) {
  gpuc::buffer<long> a(n, 1), b(n), c(n), d(n);
  for (int step = 0; step < 4; ++step) {
    gpuc::parallel_for(n, [&](int i) { b[i] = a[i] + i % 10; });
    gpuc::parallel_for(gpuc::grid{n / 100, 100},
                       [&](int j, int i) { c[100 * j + i] += b[100 * j + i]; });
    gpuc::parallel_for(n / 2, [&](int i) { ++d[i]; });
    gpuc::parallel_for(n, [&](int i) { a[i] = c[n - 1 - i]; });
    gpuc::submit();
  }
  return gpuc::reduce(n, 0L, std::plus<>(), [&](int i) { return a[i] * (i % 3) + d[i]; });
}

} // namespace

int main() { std::printf("sums %ld and %ld\n", run(1000), run(3'000'000)); }
