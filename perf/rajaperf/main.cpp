// Checks and times a catalogue of problems on one device, beside the baselines for that device. It
// is linked with the RAJAPerf kernels, or with those of perf/atomics/.
#include "perf/awake.h"
#include "perf/command_line.h"
#include "perf/rajaperf/catalogue.h"
#include "perf/rajaperf/contender.h"
#include "perf/rajaperf/results.h"

#include <gpuc/gpuc.hpp>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <malloc.h>
#include <stdexcept>
#include <thread>

namespace perf::raja {
namespace {

using namespace std::chrono_literals;

/// The speed that kernels on raw pointers should keep, over that of the same on vectors.
constexpr Target pointerTarget{.mean = 0.98, .least = 0.9};

constexpr int idleMegahertz = 1000;

constexpr const char *sizeNames[] = {"small", "default", "large"};

struct Options {
  bool onlyChecks = false, isQuick = false, timesCopies = false;
  bool comparesPointers = false, comparesOpenMp = false;
  std::vector<std::string> sizes, kernels;
  std::string json;
};

void addOptions(CommandLine &line, Options &options) {
  line.addFlag("--check", options.onlyChecks, "Check the answers, and time nothing");
  line.addFlag("--quick", options.isQuick, "Time five rounds, and not fifteen");
  line.addFlag("--end-to-end", options.timesCopies, "On a GPU, also time each with its copies");
  if (offloadedEntries)
    line.addFlag("--openmp", options.comparesOpenMp,
                 "Compare offloaded OpenMP loops with launches");
  if (pointerEntries)
    line.addFlag("--pointers", options.comparesPointers, "Compare raw pointers with vectors");
  line.addChoices("--size", options.sizes, {std::begin(sizeNames), std::end(sizeNames)},
                  "Run at this size; without it, at default and large, or at small to check");
  line.addFile("--json", options.json, "Also write the figures to this file");
  std::vector<std::string> names;
  for (const Kernel &kernel : catalogue())
    names.emplace_back(kernel.name);
  line.addChoices("KERNEL", options.kernels, names, "Run only these");
}

std::vector<Size> chosenSizes(const Options &options) {
  if (options.sizes.empty())
    return options.onlyChecks ? std::vector{Size::Small} : std::vector{Size::Default, Size::Large};
  std::vector<Size> sizes;
  sizes.reserve(options.sizes.size());
  for (const std::string &name : options.sizes)
    sizes.push_back(static_cast<Size>(std::ranges::find(sizeNames, name) - sizeNames));
  return sizes;
}

std::vector<Kernel> chosenKernels(const Options &options) {
  std::vector<Kernel> all = catalogue(), chosen;
  if (options.kernels.empty())
    return all;
  chosen.reserve(options.kernels.size());
  for (const std::string &name : options.kernels)
    chosen.push_back(*std::ranges::find(all, name, &Kernel::name));
  return chosen;
}

std::string cpuModel() {
  std::ifstream info("/proc/cpuinfo");
  std::string line;
  while (std::getline(info, line) && !line.starts_with("model name")) {
  }
  return std::to_string(std::thread::hardware_concurrency()) + " cores of " +
         (info ? line.substr(line.find(':') + 2) : "a CPU");
}

struct Side {
  std::string name;
  Entries entries;
};

/// Who runs on this device, and who says what is right.
struct Field {
  std::string device = gpuc::device_name(), model = device;
  std::vector<Side> sides{{"gpuc", gpucEntries()}};
  Entries reference = serialEntries();
  /// Runs the timing, and returns the device's clock rate if that is known.
  int (*alone)(const std::function<void()> &) = [](const std::function<void()> &timing) {
    timing();
    return 0;
  };

  explicit Field(const Options &options) {
    if (device == "cpu")
      model = cpuModel();
    if constexpr (PERF_HAS_CUDA) {
      if (device.starts_with("cuda")) {
        sides.push_back({"plain_cuda", plainCudaEntries()});
        sides.push_back({"tuned_cuda", tunedCudaEntries()});
        model = modelOfCard(gpuc::current_device());
        keepCardAwake(gpuc::current_device());
        alone = withCardAlone;
      }
    }
    if constexpr (PERF_HAS_OPENMP) {
      if (device == "cpu")
        sides.push_back({"openmp", openMpEntries()});
      // The serial loops would take longer than all the timing.
      if (!options.onlyChecks)
        reference = openMpEntries();
    }
    if (options.comparesPointers)
      sides = {{"pointers", pointerEntries()}, {"vectors", gpucEntries()}};
    else if (options.comparesOpenMp)
      sides = {{"offloaded", offloadedEntries()}, {"launches", gpucEntries()}};
  }
};

using Contenders = std::vector<std::unique_ptr<Contender>>;

std::unique_ptr<Contender> make(const Entries &entries, const std::string &name, Size size,
                                const Arrays &arrays) {
  const auto entry = std::ranges::find(entries, name, &Entry::name);
  return entry == entries.end() ? nullptr : entry->make(size, arrays);
}

Answer solve(Contender &contender) {
  contender.send();
  contender.step();
  return contender.fetch();
}

void timeKernels(const Contenders &contenders, const Options &options, bool isOnCpu,
                 Result &result) {
  std::vector<Batch> batches;
  for (const auto &contender : contenders)
    batches.push_back(batchOf(*contender));
  // On the CPU, the last contender's threads must have stopped spinning, and this one's must have
  // found their cores.
  const Effort effort{.rest = isOnCpu ? 6ms : 0ms,
                      .warmUp = isOnCpu ? 12ms : 0ms,
                      .rounds = options.isQuick ? 5U : 15U,
                      .batch = isOnCpu ? 8ms : 3ms,
                      .fewestCalls = 1,
                      .budget = options.isQuick ? 200ms : 600ms};
  const std::vector<Timing> timings = timeInTurns(batches, effort);
  for (std::size_t k = 0; k < timings.size(); ++k)
    result.figures[k].kernels = timings[k];
}

/// Tuning does not change the copies, so only the first baseline takes part.
void timeWithCopies(const Contenders &contenders, Result &result) {
  std::vector<Batch> batches;
  for (const auto &contender : contenders)
    if (batches.size() < 2)
      batches.emplace_back([&contender](int) { solve(*contender); });
  contenders.front()->fetch();
  const std::vector<Timing> timings = timeOnceEach(batches, 3);
  for (std::size_t k = 0; k < timings.size(); ++k)
    result.figures[k].endToEnd = timings[k];
}

Result measure(const Field &field, const Kernel &kernel, Size size, const Options &options) {
  const Inputs inputs = kernel.inputs(size);
  Result result{kernel.name, sizeNames[static_cast<int>(size)], inputs.bytes, {}};
  const auto reference = make(field.reference, result.name, size, inputs.arrays);
  const Answer expected = solve(*reference);

  Contenders contenders;
  for (const Side &side : field.sides) {
    auto contender = make(side.entries, result.name, size, inputs.arrays);
    if (!contender)
      continue;
    const std::string wrong = firstDifference(inputs.arrays, expected, solve(*contender));
    if (!wrong.empty())
      throw std::runtime_error(side.name + " gives " + wrong);
    result.figures.push_back({side.name, {}, {}, contender->registers(), contender->choices()});
    contenders.push_back(std::move(contender));
  }
  if (options.onlyChecks)
    return result;
  const bool isOnCpu = field.device == "cpu";
  // The check has taken gpuc's data off the device.
  for (const auto &contender : contenders) {
    contender->step();
    contender->wait();
  }
  // Now and then a card falls to its idle clock all the same.
  for (int attempt = 0; attempt < 3; ++attempt) {
    result.megahertz = field.alone([&] { timeKernels(contenders, options, isOnCpu, result); });
    if (result.megahertz == 0 || result.megahertz > idleMegahertz)
      break;
  }
  if (options.timesCopies && !isOnCpu)
    field.alone([&] { timeWithCopies(contenders, result); });
  return result;
}

/// Where arrays barely fit the cache, their places can make the very same kernel a tenth slower. So
/// each of two sides gets to allocate first once.
Result measureBothWays(Field field, const Kernel &kernel, Size size, const Options &options) {
  Result result = measure(field, kernel, size, options);
  std::ranges::reverse(field.sides);
  const Result reversed = measure(field, kernel, size, options);
  for (std::size_t k = 0; k < result.figures.size(); ++k) {
    Timing &own = result.figures[k].kernels;
    const Timing &other = reversed.figures[result.figures.size() - 1 - k].kernels;
    own = {(own.seconds + other.seconds) / 2, std::max(own.spread, other.spread)};
  }
  return result;
}

/// Goes on after a wrong answer, and throws at the end if there was one.
void run(const Options &options) {
  if (options.comparesOpenMp)
    setenv("GPUC_OFFLOAD", "always", 1);
  const Field field(options);
  std::printf("device: %s (%s)\n", field.device.c_str(), field.model.c_str());
  std::vector<Result> results;
  bool isRight = true;
  for (const Size size : chosenSizes(options)) {
    for (const Kernel &kernel : chosenKernels(options)) {
      try {
        results.push_back(options.comparesPointers && !options.onlyChecks
                              ? measureBothWays(field, kernel, size, options)
                              : measure(field, kernel, size, options));
      } catch (const std::runtime_error &error) {
        std::fprintf(stderr, "error: %s: %s\n", kernel.name, error.what());
        isRight = false;
        continue;
      }
      if (options.onlyChecks)
        std::printf("%s: right\n", kernel.name);
      else
        printRow(results.back());
    }
  }
  if (!options.onlyChecks) {
    printMeans(results, options.comparesPointers ? &pointerTarget : nullptr);
    if (isRight && !options.json.empty())
      writeJson(options.json, field.device, field.model, results);
  }
  if (!isRight)
    throw std::runtime_error("not every kernel has given the right answer");
}

} // namespace
} // namespace perf::raja

int main(int argc, char **argv) {
  // One problem's pages serve the next. Fresh ones would cost more than all the timing.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_TRIM_THRESHOLD, -1);
  perf::raja::Options options;
  perf::CommandLine line;
  perf::raja::addOptions(line, options);
  return line.run(argc, argv, [&] { perf::raja::run(options); });
}
