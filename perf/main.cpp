// Checks and times gpuc on the device that GPUC_DEVICE picks, beside that device's baseline.
#include "perf/answers.h"
#include "perf/command_line.h"
#include "perf/timing.h"

#include <gpuc/gpuc.hpp>

#include <cstdio>
#include <optional>
#include <string>

namespace perf {
namespace {

using namespace std::chrono_literals;

enum class Baseline { None, Cuda, OpenMp };

struct Settings {
  int elements = 1 << 26;
  bool checkOnly = false;
  std::string device;
  Baseline baseline = Baseline::None;
};

struct Row {
  const char *name;
  Operation operation;
  int arraysMoved;
};

constexpr Row rows[] = {{"copy", Operation::Copy, 2},
                        {"mul", Operation::Mul, 2},
                        {"add", Operation::Add, 3},
                        {"triad", Operation::Triad, 3},
                        {"dot", Operation::Dot, 2}};

/// The baseline's indices are `int`s.
constexpr int mostElements = 1 << 30;
/// One block's worth, so that the launch is all that there is to time.
constexpr std::size_t fewElements = 256;
constexpr double launchCostTarget = 1.1;

template <class T> constexpr const char *typeName = std::is_same_v<T, float> ? "float" : "double";

template <class T> double speedTarget(Baseline baseline, Operation operation) {
  if (baseline == Baseline::OpenMp || operation == Operation::Dot)
    return 0.95;
  return operation == Operation::Triad && std::is_same_v<T, float> ? 1.15 : 0.98;
}

Baseline baselineFor(const std::string &device) {
  if (PERF_HAS_CUDA && device.starts_with("cuda"))
    return Baseline::Cuda;
  if (PERF_HAS_OPENMP && device == "cpu")
    return Baseline::OpenMp;
  return Baseline::None;
}

const char *describe(Baseline baseline) {
  switch (baseline) {
  case Baseline::Cuda:
    return "nvcc -O3, with CUB for dot";
  case Baseline::OpenMp:
    return "clang++ -O3 -fopenmp";
  case Baseline::None:
    break;
  }
  return "none";
}

/// gpuc and the baseline, each with a copy of the same inputs.
template <class T> class Contest {
public:
  using Maker = std::unique_ptr<Stream<T>>(const Arrays<T> &);

  Contest(const Settings &settings, std::size_t elements, Maker &makeGpuc = makeGpucStream<T>)
      : baseline(settings.baseline), inputs(makeInputs<T>(elements)) {
    streams.push_back(makeGpuc(inputs));
    if constexpr (PERF_HAS_CUDA)
      if (baseline == Baseline::Cuda)
        streams.push_back(makeCudaStream(inputs, ordinalOf(settings.device)));
    if constexpr (PERF_HAS_OPENMP)
      if (baseline == Baseline::OpenMp)
        streams.push_back(makeOpenMpStream(inputs));
  }

  void check(Operation operation, const std::string &name) {
    for (std::size_t k = 0; k < entrants(operation); ++k)
      checkAnswer(*streams[k], operation, inputs, (k == 0 ? "gpuc's " : "the baseline's ") + name);
  }

  /// gpuc's timing, then the baseline's if it has the operation.
  std::vector<Timing> time(Operation operation, bool waitForEach = false) {
    std::vector<Batch> batches(entrants(operation));
    for (std::size_t k = 0; k < batches.size(); ++k)
      batches[k] = [&stream = *streams[k], operation, waitForEach](int calls) {
        for (int call = 1; call <= calls; ++call) {
          stream.run(operation);
          if (waitForEach || call == calls)
            stream.wait();
        }
      };
    // OpenMP's threads spin for 200 ms after a loop, and would take cores from gpuc's.
    const bool sharesCores = baseline == Baseline::OpenMp && batches.size() > 1;
    return timeInTurns(batches, sharesCores ? 220ms : 0ms);
  }

private:
  static int ordinalOf(const std::string &device) {
    const std::size_t colon = device.find(':');
    return colon == std::string::npos ? 0 : std::stoi(device.substr(colon + 1));
  }

  [[nodiscard]] std::size_t entrants(Operation operation) const {
    return baseline == Baseline::OpenMp && operation != Operation::Triad ? 1 : streams.size();
  }

  Baseline baseline;
  Arrays<T> inputs;
  std::vector<std::unique_ptr<Stream<T>>> streams;
};

void printHeading(const char *unit) {
  std::printf("\n%-16s %9s %7s %9s %7s %7s  %s\n", unit, "gpuc", "spread", "baseline", "spread",
              "ratio", "target");
}

template <class T> void measureBandwidth(const Settings &settings) {
  Contest<T> contest(settings, settings.elements);
  for (const Row &row : rows) {
    const std::string name = std::string(typeName<T>) + " " + row.name;
    contest.check(row.operation, name);
    if (settings.checkOnly) {
      std::printf("%s: right\n", name.c_str());
      continue;
    }
    const std::vector<Timing> timings = contest.time(row.operation);
    const double gigabytes = 1e-9 * row.arraysMoved * settings.elements * sizeof(T);
    std::printf("%-16s", name.c_str());
    for (const Timing &timing : timings)
      std::printf(" %9.1f %6.1f%%", gigabytes / timing.seconds, 100 * timing.spread);
    if (timings.size() > 1) {
      const double ratio = timings[1].seconds / timings[0].seconds;
      const double target = speedTarget<T>(settings.baseline, row.operation);
      std::printf(" %7.3f  >= %.2f %s", ratio, target, ratio >= target ? "met" : "MISSED");
    }
    std::printf("\n");
  }
}

void printCost(const char *name, const std::vector<Timing> &timings,
               std::optional<double> target = std::nullopt) {
  std::printf("%-16s", name);
  for (const Timing &timing : timings)
    std::printf(" %9.2f %6.1f%%", 1e6 * timing.seconds, 100 * timing.spread);
  if (timings.size() > 1) {
    const double ratio = timings[0].seconds / timings[1].seconds;
    std::printf(" %7.3f", ratio);
    if (target)
      std::printf("  <= %.2f %s", *target, ratio <= *target ? "met" : "MISSED");
  }
  std::printf("\n");
}

void measureLaunches(const Settings &settings, bool onBuffers) {
  Contest<float> contest(settings, fewElements,
                         onBuffers ? makeGpucStreamOnBuffers : makeGpucStream<float>);
  contest.check(Operation::Triad, "small triad");
  contest.check(Operation::Dot, "small dot");
  printHeading(onBuffers ? "us, on buffers" : "us, on vectors");
  printCost("launch", contest.time(Operation::Triad),
            onBuffers ? std::optional(launchCostTarget) : std::nullopt);
  printCost("launch and wait", contest.time(Operation::Triad, /*waitForEach=*/true));
  printCost("small reduce", contest.time(Operation::Dot));
}

void run(Settings settings) {
  settings.device = gpuc::device_name();
  settings.baseline = baselineFor(settings.device);
  std::printf("device: %s; baseline: %s; %d elements\n", settings.device.c_str(),
              describe(settings.baseline), settings.elements);
  if (!settings.checkOnly)
    printHeading("GB/s");
  measureBandwidth<float>(settings);
  measureBandwidth<double>(settings);
  if (!settings.checkOnly && !settings.device.starts_with("cpu"))
    for (const bool onBuffers : {true, false})
      measureLaunches(settings, onBuffers);
}

} // namespace
} // namespace perf

int main(int argc, char **argv) {
  perf::Settings settings;
  perf::CommandLine line;
  line.addFlag("--check", settings.checkOnly, "Check the answers, and time nothing");
  line.addNumber("ELEMENTS", settings.elements, {1, perf::mostElements},
                 "The length of each array");
  return line.run(argc, argv, [&] { perf::run(settings); });
}
