// Monte Carlo transport of particles through a slab that scatters and absorbs them. Each particle
// has a random stream of its own, so the counts are the same on any device and at any number of
// threads, and nothing is stored between launches.
//
//     gpuc -O2 shield.cpp -o shield && ./shield [THOUSANDS_OF_PARTICLES [SEED]]

#include "support/command_line.hpp"

#include <gpuc/gpuc.hpp>

#include <cmath>
#include <cstdio>

namespace {

/// The slab's thickness is in mean free paths. The albedo is the share of collisions that scatter.
constexpr double thickness = 1, albedo = 0.9;

struct Tally {
  std::int64_t reflected = 0, transmitted = 0, uncollided = 0;
};

Tally operator+(Tally a, Tally b) {
  return {a.reflected + b.reflected, a.transmitted + b.transmitted, a.uncollided + b.uncollided};
}

/// Follows a particle that enters at a right angle, until it leaves or is absorbed.
Tally follow(gpuc::random_stream random) {
  double depth = 0, cosine = 1;
  for (bool isFirstFlight = true;; isFirstFlight = false) {
    depth -= cosine * std::log(1 - random.uniform());
    if (depth < 0)
      return {1, 0, 0};
    if (depth > thickness)
      return {0, 1, isFirstFlight ? 1 : 0};
    if (random.uniform() >= albedo)
      return {};
    cosine = 2 * random.uniform() - 1;
  }
}

void simulate(const CommandLine &arguments) {
  const std::int64_t particles = std::int64_t{1000} * arguments.count(0, 10'000, 1'000'000'000);
  const int seed = arguments.count(1, 1, 1'000'000'000);
  const Tally tally = gpuc::reduce(particles, Tally{}, std::plus<>{}, [=](std::int64_t i) {
    return follow(gpuc::random_stream(seed, i));
  });
  const auto report = [&](const char *name, std::int64_t count) {
    const auto all = static_cast<double>(particles);
    const double share = static_cast<double>(count) / all;
    std::printf("%s: %.6e +- %.1e\n", name, share, std::sqrt(share * (1 - share) / all));
  };
  std::printf("device: %s\n", gpuc::device_name().c_str());
  report("reflected", tally.reflected);
  report("transmitted", tally.transmitted);
  report("uncollided", tally.uncollided);
}

} // namespace

int main(int argc, char **argv) {
  return CommandLine::run(argc, argv, {"shield [THOUSANDS_OF_PARTICLES [SEED]]", 0, 2}, simulate);
}
