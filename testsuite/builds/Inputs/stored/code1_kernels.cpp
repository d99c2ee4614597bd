#include "code1.h"

template <class Launch> static void showFailure(Launch launch) {
  try {
    launch();
  } catch (const gpuc::error &failure) {
    std::puts(failure.what());
  }
}

int main() {
  Mesh mesh{std::vector<double>(8, 1)};
  std::vector<double> out(8);
  const gpuc::indices odd(std::vector{1, 3, 5, 7});
  for (int step = 0; step < 3; ++step)
    gpuc::parallel_for(odd, [&](int i) { out[i] += flux(mesh, i); });
  const auto pairs = gpuc::region(out, gpuc::chunks(2));
  gpuc::parallel_for(4, [&](int i) { pairs[i][0] = pairs[i][1] + flux(mesh, i); });
  std::printf("cells %g %g\n", out[6], out[7]);

  int count = 0;
  gpuc::buffer<double> scratch(8, gpuc::uninitialized);
  gpuc::parallel_for(8, [&](int i) { scratch[i] = flux(mesh, i), tally(count); });
  const double sum =
      gpuc::reduce(8, 0.0, std::plus<>{}, [&](int i) { return scratch[i] + flux(mesh, i); });
  std::printf("count %d, sum %g\n", count, sum);

  showFailure([&] { gpuc::parallel_for(8, [&](int i) { out[i] = flux(mesh, i + 1); }); });
  showFailure([&] { gpuc::parallel_for(8, [&](int i) { out[i] = flux(mesh, i - 1); }); });
}
