#include "runtime/devices/cpu/cpu_device.h"

#include "runtime/devices/cpu/quiet_arithmetic.h"
#include "runtime/devices/cpu/race_watch.h"
#include "runtime/devices/cpu/serial_cutoff.h"
#include "runtime/support/census.h"
#include "runtime/support/cores.h"
#include "runtime/support/fork.h"

#include <algorithm>
#include <chrono>
#include <csetjmp>
#include <cstring>
#include <fstream>
#include <sys/resource.h>
#include <unistd.h>
#include <utility>

namespace gpuc::runtime {
namespace {

using abi::Task;

struct CpuProgram : Program {
  const abi::CpuEntry *entries = nullptr;
  std::size_t entriesPerKernel = 0;
  /// Each kernel has one.
  std::vector<SerialCutoff> cutoffs;
  SerialCutoff strandCutoff;
};

/// All work is done when its call returns, so only the time is left to record.
struct CpuEvent : Event {
  std::chrono::steady_clock::time_point time;
};

/// All CPU devices share the cores.
PerProcess<ThreadPool> pool;

struct Free {
  void operator()(void *block) const { std::free(block); }
};

/// Returns null if there is no room.
void *allocateAligned(std::size_t bytes, std::size_t alignment) {
  void *block = nullptr;
  return posix_memalign(&block, std::max<std::size_t>(alignment, 256), bytes) == 0 ? block
                                                                                   : nullptr;
}

std::unique_ptr<void, Free> allocateScratch(std::size_t bytes, std::size_t alignment) {
  std::unique_ptr<void, Free> block(allocateAligned(bytes, alignment));
  if (!block)
    throw error("the host is out of memory: the launch needs " + std::to_string(bytes) + " bytes");
  return block;
}

/// The machine's memory, as far as the process's limits let it be used.
MemorySize hostMemory() {
  const std::size_t page = sysconf(_SC_PAGESIZE);
  MemorySize memory{page * sysconf(_SC_AVPHYS_PAGES), page * sysconf(_SC_PHYS_PAGES)};
  // Each limit, with the column of statm that counts against it.
  for (const auto &[resource, column] : {std::pair(RLIMIT_AS, 1), std::pair(RLIMIT_DATA, 6)}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
      continue;
    std::ifstream usage("/proc/self/statm");
    std::size_t pages = 0;
    for (int k = 0; k < column; ++k)
      usage >> pages;
    const std::size_t most = limit.rlim_cur;
    memory.total = std::min<std::size_t>(memory.total, most);
    memory.free = std::min<std::size_t>(memory.free, most - std::min(most, pages * page));
  }
  return memory;
}

thread_local std::jmp_buf *taskStart = nullptr;

/// A kernel's frames hold nothing that needs a destructor.
void stopTask() { _longjmp(*taskStart, 1); }

thread_local RaceWatch *raceWatch = nullptr;

void watchAccess(abi::U64 site, abi::U64 how, abi::U64 address, abi::U64 bytes,
                 abi::I64 index) noexcept {
  raceWatch->note(site, how, address, bytes, index);
}

/// Returns early if a kernel fails.
void runTasks(const auto &tasks) {
  std::jmp_buf start;
  taskStart = &start;
  if (_setjmp(start) == 0)
    tasks();
  taskStart = nullptr;
}

/// The pool's own threads have room for any kernel.
void checkStack(const Launch &launch) {
  constexpr std::uint64_t slack = 32 << 10;
  const std::uint64_t needed = launch.descriptor->frameBytes + launch.scratchBytes;
  if (needed < slack)
    return;
  const Range stack = census::ownStack();
  const auto here = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  if (stack.contains({here, here + 1}) && here - stack.begin < needed + slack)
    throw error("an item needs " + std::to_string(needed + slack) +
                " bytes of stack on the CPU, and this thread has " +
                std::to_string(here - stack.begin) +
                " left; raise 'ulimit -s' or the thread's stack size, or use smaller local arrays");
}

/// The tasks fix the order of the operations, so their number must not depend on the threads.
std::int64_t reductionTasks(std::int64_t items, std::int64_t stride) {
  // One thread combines their values, which it must fetch from all cores.
  const std::int64_t wanted =
      std::min(items, std::max(std::clamp<std::int64_t>(items / 1024, 64, 256),
                               std::min<std::int64_t>(items / 16384, 1024)));
  return std::clamp<std::int64_t>(partialBytes / stride, 1, wanted);
}

/// Returns true if the launch is known to take less time than it would to reach another core.
bool isTiny(const abi::Descriptor &descriptor, std::int64_t items) {
  constexpr std::int64_t mostInstructions = 16384;
  return descriptor.isOffered && descriptor.loopDepth == 0 && items <= mostInstructions &&
         items * descriptor.work <= mostInstructions;
}

abi::CpuEntry entryOf(const Launch &launch) {
  const auto &program = *static_cast<CpuProgram *>(launch.program);
  const std::size_t variant =
      std::ranges::find(abi::cpuVariants, launch.variant) - abi::cpuVariants;
  return program.entries[program.entriesPerKernel * launch.kernel + variant];
}

class CpuDevice final : public Device {
public:
  CpuDevice(bool ownMemory, int ordinal, unsigned cores)
      : isolated(ownMemory), number(ordinal), threads(cores) {}

  [[nodiscard]] std::string name() const override {
    return (isolated ? "cpu-isolated" : "cpu") + (number == 0 ? "" : "/" + std::to_string(number));
  }
  [[nodiscard]] std::string model() const override {
    return std::to_string(threads) + (threads == 1 ? " thread" : " threads");
  }
  [[nodiscard]] bool isGpu() const override { return false; }
  [[nodiscard]] bool worksInPlace() const override { return !isolated; }
  [[nodiscard]] bool hasImage(const bundler::Manifest &) const override { return true; }

  void enter() override {}
  [[nodiscard]] std::unique_ptr<Device> sibling() const override {
    return std::make_unique<CpuDevice>(isolated, number, threads);
  }
  [[nodiscard]] void *nativeStream() const override { return nullptr; }

  void *allocate(std::size_t bytes) override { return allocateAligned(bytes, 1); }
  void release(void *device) override { std::free(device); }
  MemorySize memory() override { return hostMemory(); }
  /// The poison reads as NaN or as -1.
  void recycle(void *device, std::size_t bytes) override { std::memset(device, 0xff, bytes); }
  /// In place, only a replay needs copies. A sanitizer watches `memcpy`, but must report an access
  /// where the replayed item makes it, and none to the bytes between those that items use.
  void upload(void *device, const void *host, std::size_t bytes) override {
    if (isolated)
      std::memcpy(device, host, bytes);
    else
      asm volatile("rep movsb" : "+D"(device), "+S"(host), "+c"(bytes) : : "memory");
  }
  void download(void *host, const void *device, std::size_t bytes) override {
    std::memcpy(host, device, bytes);
  }
  void clear(void *device, std::size_t bytes) override { std::memset(device, 0, bytes); }
  bool isPinned(const void *) override { return false; }
  void synchronize() override {}

  std::unique_ptr<Event> makeEvent(bool) override { return std::make_unique<CpuEvent>(); }
  void record(Event &event) override {
    static_cast<CpuEvent &>(event).time = std::chrono::steady_clock::now();
  }
  void orderAfter(const Event &) override {}
  bool hasPassed(const Event &) override { return true; }
  void waitFor(const Event &) override {}
  double secondsBetween(const Event &from, const Event &to) override {
    return std::chrono::duration<double>(static_cast<const CpuEvent &>(to).time -
                                         static_cast<const CpuEvent &>(from).time)
        .count();
  }

  std::unique_ptr<Program> load(const bundler::Manifest &manifest,
                                const abi::BundleRecord &record) override {
    auto program = std::make_unique<CpuProgram>();
    program->descriptors = &manifest.targets[manifest.images.front().target];
    program->entries = record.entries;
    program->entriesPerKernel = manifest.version >= 4 ? std::size(abi::cpuVariants) : 2;
    program->cutoffs = std::vector<SerialCutoff>(program->descriptors->size());
    return program;
  }

  Outcome run(const Launch &launch) override;
  void startTogether(std::span<const Step> steps, std::span<const Strand> strands) override;
  void start(const Step &step) override {
    const QuietArithmetic quiet(step.floatModes);
    Outcome outcome = run(step.launch);
    if (!firstFailure && (outcome.failure.site != 0 || !outcome.race.empty()))
      firstFailure = {step.tag, std::move(outcome)};
  }
  std::optional<LateFailure> takeFailure() override {
    return std::exchange(firstFailure, std::nullopt);
  }

private:
  bool isolated;
  int number;
  unsigned threads;
  std::optional<LateFailure> firstFailure;
  std::unique_ptr<void, Free> log;
};

Outcome CpuDevice::run(const Launch &launch) {
  const abi::Descriptor &descriptor = *launch.descriptor;
  checkScratch(launch, abi::mostScratchBytes, *this);
  checkStack(launch);
  const QuietArithmetic quiet;
  if (descriptor.prints && !log)
    log = allocateScratch(logBytes, 1);

  Outcome outcome;
  abi::Control control{};
  control.failure = &outcome.failure;
  control.log = static_cast<abi::U64 *>(log.get());
  control.logWords = logBytes / sizeof(abi::U64);
  control.stop = stopTask;
  control.watch = watchAccess;
  RaceWatch watch(descriptor, launch.space);
  raceWatch = &watch;
  fillLaunchSlots(launch, launch.space, &control);

  const std::int64_t items = itemCount(launch.space);
  const auto stride = static_cast<std::int64_t>(abi::valueStride(descriptor.valueBytes));
  // The parts of a reduction have a value each. Those of a loop are its items.
  const std::int64_t share = !launch.result ? 1
                             : isTiny(descriptor, items)
                                 ? items
                                 : divideUp(items, reductionTasks(items, stride));
  const std::int64_t parts = divideUp(items, share);
  std::unique_ptr<void, Free> scratch;
  if (launch.result)
    scratch = allocateScratch((parts + 1) * stride, descriptor.valueAlignment);
  auto *values = static_cast<std::byte *>(scratch.get());

  auto &program = *static_cast<CpuProgram *>(launch.program);
  const auto enter = [entry = entryOf(launch), parameters = launch.parameters](const Task &task) {
    entry(parameters, &task);
  };
  const auto runParts = [=, &control](std::int64_t begin, std::int64_t end) {
    if (std::atomic_ref(control.failed).load(std::memory_order_relaxed) != 0)
      return;
    runTasks([&] {
      if (!values)
        return enter({begin, end, nullptr, nullptr});
      for (std::int64_t k = begin; k < end; ++k)
        enter({k * share, std::min(items, (k + 1) * share), values + k * stride, nullptr});
    });
  };
  outcome.itemsStarted = items;
  if (launch.order == Launch::Order::ItemByItem) {
    std::int64_t part = 0;
    for (; part < parts && control.failed == 0; ++part)
      runParts(part, part + 1);
    outcome.itemsStarted = std::min(items, part * share);
  } else if (launch.order == Launch::Order::OneThread || descriptor.watches ||
             isTiny(descriptor, items)) {
    runParts(0, parts);
  } else {
    program.cutoffs[launch.kernel].run(pool.get(threads), threads, items, parts,
                                       std::ref(runParts));
  }

  if (launch.result && control.failed == 0) {
    std::byte *total = values + parts * stride;
    runTasks([&] { enter({0, parts, total, values}); });
    std::memcpy(launch.result, total, descriptor.valueBytes);
  }
  if (descriptor.prints)
    outcome.log.assign(control.log, control.log + std::min(control.logUsed, control.logWords));
  outcome.logOverflowed = control.logUsed > control.logWords;
  outcome.race = std::move(watch.race);
  raceWatch = nullptr;
  return outcome;
}

/// A thread takes a tile through all steps of its strand, while that is in its cache.
void CpuDevice::startTogether(std::span<const Step> steps, std::span<const Strand> strands) {
  constexpr std::int64_t tileItems = 1024;
  const QuietArithmetic quiet;
  std::vector<abi::Failure> failures(steps.size());
  std::vector<abi::Control> controls(steps.size());
  for (std::size_t k = 0; k < steps.size(); ++k) {
    controls[k].failure = &failures[k];
    controls[k].stop = stopTask;
    fillLaunchSlots(steps[k].launch, steps[k].launch.space, &controls[k]);
  }
  for (const Strand &strand : strands) {
    const std::int64_t tile = strand.isSerial ? strand.items : tileItems;
    // The steps before one that has failed go on, so the first failure is always found.
    const auto runTile = [&](std::int64_t begin) {
      for (const std::uint32_t k : strand.steps) {
        if (std::atomic_ref(controls[k].failed).load(std::memory_order_relaxed) != 0)
          return;
        const Launch &launch = steps[k].launch;
        QuietArithmetic::set(steps[k].floatModes);
        const Task task{begin, std::min(begin + tile, itemCount(launch.space)), nullptr, nullptr};
        if (task.begin < task.end)
          entryOf(launch)(launch.parameters, &task);
      }
    };
    const auto runTiles = [&](std::int64_t first, std::int64_t end) {
      for (; first < end; ++first)
        runTasks([&] { runTile(first * tile); });
    };
    static_cast<CpuProgram *>(steps.front().launch.program)
        ->strandCutoff.run(pool.get(threads), threads, strand.items * std::ssize(strand.steps),
                           divideUp(strand.items, tile), std::ref(runTiles));
  }
  for (std::size_t k = 0; k < steps.size() && !firstFailure; ++k) {
    if (failures[k].site != 0) {
      firstFailure.emplace().tag = steps[k].tag;
      firstFailure->outcome.failure = failures[k];
    }
  }
}

} // namespace

bool runIfTiny(const Launch &launch) {
  const abi::Descriptor &descriptor = *launch.descriptor;
  constexpr std::size_t mostValueBytes = 64;
  const std::int64_t items = itemCount(launch.space);
  if (!isTiny(descriptor, items) || launch.answers() || launch.hasTeams() || descriptor.watches ||
      descriptor.valueBytes > mostValueBytes)
    return false;
  checkStack(launch);
  const QuietArithmetic quiet;
  abi::Control control{};
  fillLaunchSlots(launch, launch.space, &control);
  alignas(mostValueBytes) std::array<std::byte, mostValueBytes> part, total;
  const abi::CpuEntry entry = entryOf(launch);
  const Task all{0, items, launch.result ? part.data() : nullptr, nullptr};
  entry(launch.parameters, &all);
  if (launch.result) {
    const Task withInit{0, 1, total.data(), part.data()};
    entry(launch.parameters, &withInit);
    std::memcpy(launch.result, total.data(), descriptor.valueBytes);
  }
  return true;
}

void restCpuThreads() { pool.get(cpuThreadCount()).rest(); }

std::unique_ptr<Device> makeCpuDevice(bool isolated, int number) {
  return std::make_unique<CpuDevice>(isolated, number, cpuThreadCount());
}

} // namespace gpuc::runtime
