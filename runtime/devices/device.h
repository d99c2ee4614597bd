// A back end. The rules on what to copy and when stand once, above this interface. The GPUs share
// one implementation, on top of the vendors' interface in gpu_driver.h.
#pragma once

#include "abi/kernel_abi.h"
#include "runtime/devices/gpu/gpu_driver.h"

#include <optional>
#include <span>

namespace gpuc::runtime {

/// One source file's kernels, ready to run on one device and its siblings. The destructor waits for
/// the card and unloads them. It is safe on any thread, after `fork` and at exit.
struct Program {
  virtual ~Program() = default;
  const std::vector<abi::Descriptor> *descriptors = nullptr;
};

struct Launch {
  Program *program = nullptr;
  std::size_t kernel = 0;
  const abi::Descriptor *descriptor = nullptr;
  abi::Variant variant = abi::Variant::General;
  /// Whether the general variant runs its deferred checks.
  bool checksAll = false;
  std::span<const abi::Axis> space;
  /// All slots are filled but those that `fillLaunchSlots` fills.
  std::byte *parameters = nullptr;
  /// Where a reduction's value goes.
  void *result = nullptr;

  /// Whether the kernel leaves anything for the host, beside a reduction's value.
  [[nodiscard]] bool answers() const {
    return checksAll || descriptor->canFail || descriptor->prints;
  }
  /// Whether `Device::start` takes it.
  [[nodiscard]] bool canStartEarly() const { return !result && !descriptor->prints; }
};

/// What a kernel has left for the host.
struct Outcome {
  abi::Failure failure{};
  std::vector<abi::U64> log;
  bool logOverflowed = false;
  /// What `-fgpuc-check` has found.
  std::string race;
};

/// The outcome of a kernel that failed after `Device::start` had returned.
struct LateFailure {
  std::uintptr_t tag = 0;
  Outcome outcome;
};

/// A point in a stream's work. It serves all siblings of the device that made it, and may outlive
/// them. Several threads may use it at once, but not while it is being recorded.
struct Event {
  virtual ~Event() = default;
};

/// One stream of work on a card. Calls on one `Device` never overlap, but come from any thread, and
/// `enter` starts each series of them. Siblings can be used at the same time. A failure throws a
/// `gpuc::error`.
class Device {
public:
  /// Waits for the stream, and gives back all but what `allocate`, `load` and `makeEvent` have
  /// returned. It is safe on any thread, after `fork` and at exit.
  virtual ~Device() = default;

  /// As `GPUC_DEVICE` spells it.
  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual std::string model() const = 0;
  /// Whether kernels work on the host's own memory, so that nothing is allocated or copied.
  [[nodiscard]] virtual bool worksInPlace() const = 0;
  [[nodiscard]] virtual bool hasImage(const bundler::Manifest &manifest) const = 0;

  virtual void enter() = 0;

  /// Another stream on the same card, which shares this one's memory, programs and events. This
  /// call, like the four above `enter`, may overlap others.
  [[nodiscard]] virtual std::unique_ptr<Device> sibling() const = 0;
  /// A `CUstream` or a `hipStream_t`; null on the CPU.
  [[nodiscard]] virtual void *nativeStream() const = 0;

  /// Aligned to 256 bytes. Null if the device is full.
  virtual void *allocate(std::size_t bytes) = 0;
  /// No stream may still have work on the block.
  virtual void release(void *device) = 0;
  virtual GpuDriver::Memory memory() = 0;
  /// Announces that a block from the pool starts a new life.
  virtual void recycle(void *device, std::size_t bytes) = 0;
  /// Returns when `host` may be changed. The bytes arrive in the stream's order.
  virtual void upload(void *device, const void *host, std::size_t bytes) = 0;
  /// Returns when the bytes have arrived.
  virtual void download(void *host, const void *device, std::size_t bytes) = 0;
  virtual void synchronize() = 0;

  /// One that has never been recorded counts as passed. Only a timed one serves `secondsBetween`.
  virtual std::unique_ptr<Event> makeEvent(bool isTimed) = 0;
  /// Moves the event to the end of this stream's work so far.
  virtual void record(Event &event) = 0;
  /// Holds this stream's later work until the event, as it is recorded now, has passed. The host
  /// goes on.
  virtual void orderAfter(const Event &event) = 0;
  virtual bool hasPassed(const Event &event) = 0;
  /// Holds the host until the event has passed.
  virtual void waitFor(const Event &event) = 0;
  /// By the device's clock, to about seven digits. Waits for both.
  virtual double secondsBetween(const Event &from, const Event &to) = 0;

  virtual std::unique_ptr<Program> load(const bundler::Manifest &manifest,
                                        const abi::BundleRecord &record) = 0;
  /// May return before the kernel has run, unless it reduces, prints or can fail.
  virtual Outcome run(const Launch &launch) = 0;
  /// Like `run`, but does not wait for a kernel that can fail: `takeFailure` gives its outcome,
  /// with `tag`. A failure stops no later kernel. Those run, with all their checks, on whatever the
  /// failed one has left.
  virtual void start(const Launch &launch, std::uintptr_t tag) = 0;
  /// The first failure among this stream's calls of `start` since the last call of this; later ones
  /// may be its effects, and are dropped. Waits only if a kernel that can fail has been started
  /// since the last `synchronize` or `download`.
  virtual std::optional<LateFailure> takeFailure() = 0;
};

/// Fills the slots that describe the space, the control block and the checks.
void fillLaunchSlots(const Launch &launch, std::span<const abi::Axis> space, void *control);

std::int64_t itemCount(std::span<const abi::Axis> space);

constexpr std::int64_t divideUp(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

/// The most memory that a reduction's partial values take, unless a single one is larger.
inline constexpr std::int64_t partialBytes = std::int64_t{64} << 20;

/// The room for what the kernels of one launch print.
inline constexpr std::size_t logBytes = std::size_t{32} << 20;

/// Only `cpu-isolated` has numbers other than 0.
std::unique_ptr<Device> makeCpuDevice(bool isolated, int number = 0);
std::unique_ptr<Device> makeGpuDevice(std::unique_ptr<GpuDriver> driver);

} // namespace gpuc::runtime
