// The source of version7.o. It is compiled against the headers of that day, and never again:
//
//     gpuc -std=c++17 -O2 --offload-arch=sm_90,gfx942 -ffile-prefix-map=$PWD=. -c version7.cpp
//
// with the gpuc of the commit that last changed that object, and a like map for its headers.
#include <gpuc/gpuc.hpp>

#include <cstdio>

// On NVIDIA's cards, the three kernels run in the matrix, the lanes and the staged variant.
int main() {
  const int n = 400;
  std::vector<double> a(std::size_t{n} * n), square(a.size()), sums(n);
  for (std::size_t k = 0; k < a.size(); ++k)
    a[k] = static_cast<double>(k % 7);
  gpuc::parallel_for(gpuc::grid{n, n}, [&](int i, int j) {
    for (int k = 0; k < n; ++k)
      square[i * n + j] += a[i * n + k] * a[k * n + j];
  });
  gpuc::parallel_for(n, [&](int i) {
    sums[i] = gpuc::reduce(n, 0.0, std::plus<>(), [&](int k) { return square[i * n + k]; });
  });
  const double total = gpuc::reduce(n, 0.0, std::plus<>(), [&](int i) {
    double sum = sums[i];
    for (int k = 0; k < n; ++k)
      sum -= a[i * n + k];
    return sum;
  });
  std::printf("total %.0f\n", total);
}
