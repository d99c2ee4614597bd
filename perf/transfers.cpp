// Checks and times copies to the device and back, beside cudaMemcpy of a vector; and a host's sweep
// over stale data, beside an explicit copy back and the same sweep.
#include "perf/transfers.h"
#include "perf/command_line.h"
#include "perf/timing.h"

#include <gpuc/gpuc.hpp>

#include <cstdio>
#include <numeric>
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
template <class Array> class GpucMover final : public Mover {
public:
  explicit GpucMover(const Bytes &data) : host(data), keep(host) {}

  void upload() override {
    static_cast<void>(keep.overwrite(host));
    static_cast<void>(gpuc::native_read(host));
    gpuc::synchronize();
  }
  void download() override {
    makeStale();
    static_cast<void>(keep.read(host));
  }
  void makeStale() { static_cast<void>(gpuc::native_write(host)); }

  Array host;

private:
  gpuc::resident keep;
};

Bytes randomBytes(std::size_t count) {
  Bytes data(count);
  std::mt19937_64 random(count);
  for (unsigned char &byte : data)
    byte = static_cast<unsigned char>(random());
  return data;
}

/// `between` runs while the bytes are on the device.
template <class Array, class Between>
void checkRoundTrip(Mover &mover, const Array &host, const Bytes &wanted, Between between) {
  mover.upload();
  between();
  mover.download();
  if (!std::ranges::equal(host, wanted))
    throw std::runtime_error(std::to_string(wanted.size()) +
                             " bytes have changed on their way to the device and back");
}

void printTimings(const std::vector<Timing> &timings, double target) {
  for (const Timing &timing : timings)
    std::printf(" %9.1f %5.1f%%", 1e6 * timing.seconds, 100 * timing.spread);
  if (timings.size() > 1) {
    const double ratio = timings[1].seconds / timings[0].seconds;
    std::printf(" %5.2f %-6s", ratio, ratio >= target ? "met" : "MISSED");
  }
}

void measure(const std::vector<Mover *> &movers, std::size_t bytes) {
  for (const Direction &direction : directions) {
    std::vector<Batch> batches;
    batches.reserve(movers.size());
    for (Mover *mover : movers)
      batches.emplace_back([&, mover](int calls) {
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

template <class Array> void measureSizes(const char *title, bool hasBaseline, bool checkOnly) {
  std::printf("\n%s\n", title);
  for (const std::size_t bytes : sizes) {
    if (checkOnly && bytes > largestChecked)
      break;
    const Bytes wanted = randomBytes(bytes);
    GpucMover<Array> own(wanted);
    checkRoundTrip(own, own.host, wanted, [] {});
    std::vector<Mover *> movers{&own};
    Bytes data = wanted;
    std::unique_ptr<Mover> baseline;
    if constexpr (PERF_HAS_CUDA) {
      if (hasBaseline) {
        baseline = makeCudaMover(data, gpuc::current_device());
        checkRoundTrip(*baseline, data, wanted, [&] { data.assign(bytes, 0); });
        movers.push_back(baseline.get());
      }
    }
    if (checkOnly)
      std::printf("%zu bytes: right\n", bytes);
    else
      measure(movers, bytes);
  }
}

void measureSweep(std::size_t bytes, bool checkOnly) {
  constexpr double target = 1.5;
  GpucMover<Bytes> own(randomBytes(bytes));
  const auto sum = [&] {
    const auto *words = reinterpret_cast<const std::uint64_t *>(own.host.data());
    return std::accumulate(words, words + (bytes / sizeof *words), std::uint64_t{0});
  };
  const std::uint64_t wanted = sum();
  own.upload();
  std::vector<Batch> batches;
  for (const bool isExplicit : {false, true})
    batches.emplace_back([&, isExplicit](int) {
      isExplicit ? own.download() : own.makeStale();
      if (sum() != wanted)
        throw std::runtime_error("a sweep has read wrong bytes");
    });
  const std::vector<Timing> timings = timeOnceEach(batches, checkOnly ? 1 : 11);
  std::printf("\na sweep over %zu stale bytes:", bytes);
  const double ratio = timings[0].seconds / timings[1].seconds;
  if (checkOnly)
    std::printf(" right\n");
  else
    std::printf(" %.1f ms (%.1f%%); after an explicit copy, %.1f ms (%.1f%%); %.2f <= %.1f %s\n",
                1e3 * timings[0].seconds, 100 * timings[0].spread, 1e3 * timings[1].seconds,
                100 * timings[1].spread, ratio, target, ratio <= target ? "met" : "MISSED");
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
  measureSizes<gpuc::buffer<unsigned char>>("on a buffer", hasBaseline, checkOnly);
  measureSizes<Bytes>("on a resident vector", hasBaseline, checkOnly);
  measureSweep(checkOnly ? largestChecked : 512 * mebibyte, checkOnly);
}

} // namespace
} // namespace perf

int main(int argc, char **argv) {
  return perf::checkOrTime(argc, argv, [](bool times) { perf::run(!times); });
}
