// A back end. The rules on what to copy and when stand once, above this interface. The GPUs share
// one implementation, on top of the vendors' interface in gpu_driver.h.
#pragma once

#include "bundler/kernel_abi.h"
#include "runtime/gpu_driver.h"

#include <span>

namespace gpuc::runtime {

/// One source file's kernels, ready to run on one device.
struct Program {
  virtual ~Program() = default;
  const std::vector<bundler::Descriptor> *descriptors = nullptr;
};

struct Launch {
  Program *program = nullptr;
  std::size_t kernel = 0;
  const bundler::Descriptor *descriptor = nullptr;
  bundler::Variant variant = bundler::Variant::General;
  /// Whether the general variant runs its deferred checks.
  bool checksAll = false;
  std::span<const bundler::Axis> space;
  /// All slots are filled but those that `fillLaunchSlots` fills.
  std::byte *parameters = nullptr;
  /// Where a reduction's value goes.
  void *result = nullptr;

  /// Whether the kernel leaves anything for the host, beside a reduction's value.
  [[nodiscard]] bool answers() const {
    return checksAll || descriptor->canFail || descriptor->prints;
  }
};

/// What a kernel has left for the host.
struct Outcome {
  bundler::Failure failure{};
  std::vector<bundler::U64> log;
  bool logOverflowed = false;
  /// What `-fgpuc-check` has found.
  std::string race;
};

/// Calls never overlap, and `enter` starts each series of them. A failure throws a `gpuc::error`.
class Device {
public:
  virtual ~Device() = default;

  /// As `GPUC_DEVICE` spells it.
  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual std::string model() const = 0;
  /// Whether kernels work on the host's own memory, so that nothing is allocated or copied.
  [[nodiscard]] virtual bool worksInPlace() const = 0;
  [[nodiscard]] virtual bool hasImage(const bundler::Manifest &manifest) const = 0;

  virtual void enter() = 0;
  /// In the child of a `fork`.
  virtual void forked() = 0;

  /// Aligned to 256 bytes. Null if the device is full.
  virtual void *allocate(std::size_t bytes) = 0;
  virtual void release(void *device) = 0;
  virtual GpuDriver::Memory memory() = 0;
  /// Announces that a block from the pool starts a new life.
  virtual void recycle(void *device, std::size_t bytes) = 0;
  virtual void upload(void *device, const void *host, std::size_t bytes) = 0;
  virtual void download(void *host, const void *device, std::size_t bytes) = 0;
  virtual void synchronize() = 0;

  virtual std::unique_ptr<Program> load(const bundler::Manifest &manifest,
                                        const bundler::BundleRecord &record) = 0;
  /// May return before the kernel has run, unless it reduces, prints or can fail.
  virtual Outcome run(const Launch &launch) = 0;
};

/// Fills the slots that describe the space, the control block and the checks.
void fillLaunchSlots(const Launch &launch, std::span<const bundler::Axis> space, void *control);

std::int64_t itemCount(std::span<const bundler::Axis> space);

constexpr std::int64_t divideUp(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

/// The most memory that a reduction's partial values take, unless a single one is larger.
inline constexpr std::int64_t partialBytes = std::int64_t{64} << 20;

/// The room for what the kernels of one launch print.
inline constexpr std::size_t logBytes = std::size_t{32} << 20;

std::unique_ptr<Device> makeCpuDevice(bool isolated);
std::unique_ptr<Device> makeGpuDevice(std::unique_ptr<GpuDriver> driver);

} // namespace gpuc::runtime
