// Checks and times copies of a std::vector to the device and back, beside cudaMemcpy of the same
// vector.
#include "perf/transfers.h"
#include "perf/timing.h"

#include <gpuc/gpuc.hpp>

#include <cstdio>
#include <random>
#include <string>

namespace perf {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kibibyte = 1024, mebibyte = 1024 * kibibyte;
/// Close together where the runtime changes its method.
constexpr std::size_t sizes[] = {64,
                                 kibibyte,
                                 16 * kibibyte,
                                 64 * kibibyte,
                                 128 * kibibyte,
                                 256 * kibibyte,
                                 512 * kibibyte,
                                 mebibyte,
                                 2 * mebibyte,
                                 4 * mebibyte,
                                 8 * mebibyte,
                                 32 * mebibyte,
                                 512 * mebibyte};
constexpr std::size_t largestChecked = 8 * mebibyte;

struct Direction {
  const char *name;
  void (Mover::*move)();
  double targetAtLargest;
};
constexpr Direction directions[] = {{"to", &Mover::upload, 4}, {"from", &Mover::download, 2.5}};
constexpr double targetElsewhere = 1 / 1.1;

/// No kernel runs: an accessor on one side makes the other side's bytes stale.
class GpucMover final : public Mover {
public:
  explicit GpucMover(Bytes &data) : host(data), keep(data) {}

  void upload() override {
    static_cast<void>(keep.overwrite(host));
    static_cast<void>(gpuc::native_read(host));
    gpuc::synchronize();
  }
  void download() override {
    static_cast<void>(gpuc::native_write(host));
    static_cast<void>(keep.read(host));
  }

private:
  Bytes &host;
  gpuc::resident keep;
};

/// Wipes the host's bytes behind the mover's back, so that only two real copies can restore them.
void checkRoundTrip(Mover &mover, Bytes &data, const std::string &name) {
  std::mt19937_64 random(data.size());
  for (unsigned char &byte : data)
    byte = static_cast<unsigned char>(random());
  const Bytes wanted = data;
  mover.upload();
  data.assign(data.size(), 0);
  mover.download();
  if (data != wanted)
    throw std::runtime_error(name + " changes " + std::to_string(data.size()) +
                             " bytes on their way to the device and back");
}

void printTimings(const std::vector<Timing> &timings, double target) {
  for (const Timing &timing : timings)
    std::printf(" %9.1f %5.1f%%", 1e6 * timing.seconds, 100 * timing.spread);
  if (timings.size() > 1) {
    const double ratio = timings[1].seconds / timings[0].seconds;
    std::printf(" %5.2f %-6s", ratio, ratio >= target ? "met" : "MISSED");
  }
}

void measure(const std::vector<std::unique_ptr<Mover>> &movers, std::size_t bytes) {
  for (const Direction &direction : directions) {
    std::vector<Batch> batches;
    batches.reserve(movers.size());
    for (const std::unique_ptr<Mover> &mover : movers)
      batches.emplace_back([&](int calls) {
        for (int call = 0; call < calls; ++call)
          (*mover.*direction.move)();
      });
    const double target = bytes == 512 * mebibyte ? direction.targetAtLargest : targetElsewhere;
    std::printf("%9zu %-4s >= %.2f |", bytes, direction.name, target);
    printTimings(timeInTurns(batches, 0ms), target);
    std::printf(" |");
    printTimings(timeSingleCalls(batches), target);
    std::printf("\n");
  }
}

void run(bool checkOnly) {
  const std::string device = gpuc::device_name();
  const bool hasBaseline = PERF_HAS_CUDA && device.starts_with("cuda");
  std::printf("device: %s; baseline: %s\n", device.c_str(), hasBaseline ? "cudaMemcpy" : "none");
  if (device == "cpu") {
    std::printf("this device copies nothing\n");
    return;
  }
  if (!checkOnly)
    std::printf("\nbytes, direction, target | back to back | after a pause\n"
                "Each has gpuc's microseconds and spread, the baseline's, and the gain.\n");
  for (const std::size_t bytes : sizes) {
    if (checkOnly && bytes > largestChecked)
      break;
    Bytes data(bytes);
    std::vector<std::unique_ptr<Mover>> movers;
    movers.push_back(std::make_unique<GpucMover>(data));
    if constexpr (PERF_HAS_CUDA)
      if (hasBaseline)
        movers.push_back(makeCudaMover(data, gpuc::current_device()));
    for (std::size_t k = 0; k < movers.size(); ++k)
      checkRoundTrip(*movers[k], data, k == 0 ? "gpuc" : "the baseline");
    if (checkOnly)
      std::printf("%zu bytes: right\n", bytes);
    else
      measure(movers, bytes);
  }
}

} // namespace
} // namespace perf

int main(int argc, char **argv) try {
  const bool checkOnly = argc == 2 && std::string(argv[1]) == "--check";
  if (argc > 1 && !checkOnly) {
    std::fprintf(stderr, "usage: transfers [--check]\n"
                         "  --check   check the answers and time nothing\n");
    return 2;
  }
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  perf::run(checkOnly);
  return 0;
} catch (const std::exception &error) {
  std::fprintf(stderr, "transfers: error: %s\n", error.what());
  return 1;
}
