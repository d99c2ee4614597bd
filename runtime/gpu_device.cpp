// What all GPUs have in common: choosing an image, shaping a launch, and the control block.
#include "runtime/pool.h"
#include "runtime/shapes.h"

#include <gpuc/error.hpp>

#include <algorithm>
#include <cstring>
#include <utility>

namespace gpuc::runtime {
namespace {

struct GpuProgram : Program {
  void *module = nullptr;
  /// Two for each kernel, found at first use.
  std::vector<void *> functions;
};

class GpuDevice final : public Device {
public:
  explicit GpuDevice(std::unique_ptr<GpuDriver> vendor) : driver(std::move(vendor)) {}

  [[nodiscard]] std::string name() const override { return driver->properties().name; }
  [[nodiscard]] std::string model() const override {
    return driver->properties().model + ", " + driver->properties().arch;
  }
  [[nodiscard]] bool worksInPlace() const override { return false; }
  [[nodiscard]] bool hasImage(const bundler::Manifest &manifest) const override {
    return !driver->usableImages(manifest).empty();
  }

  void enter() override {
    if (inChild)
      throw error(name() + " was in use before this process was made by fork, and a GPU does not " +
                  "survive that; fork before the first launch, or call exec");
    driver->enter();
  }
  void forked() override { inChild = true; }

  void *allocate(std::size_t bytes) override { return driver->allocate(bytes); }
  void release(void *device) override { driver->release(device); }
  GpuDriver::Memory memory() override { return driver->memory(); }
  void recycle(void *, std::size_t) override {}
  void upload(void *device, const void *host, std::size_t bytes) override {
    driver->upload(device, host, bytes);
  }
  void download(void *host, const void *device, std::size_t bytes) override {
    driver->download(host, device, bytes);
  }
  void synchronize() override { driver->synchronize(); }

  std::unique_ptr<Program> load(const bundler::Manifest &manifest,
                                const bundler::BundleRecord &) override;
  Outcome run(const Launch &launch) override;

private:
  void *functionOf(const Launch &launch);
  [[nodiscard]] Shape reductionShape(const Launch &launch) const;
  void *allocateOrThrow(std::size_t bytes, const std::string &what);
  void prepareControl(const bundler::Descriptor &descriptor, std::size_t blocks);
  Outcome collect(const Launch &launch);

  std::unique_ptr<GpuDriver> driver;
  bool inChild = false;
  bool hasWarned = false;
  std::vector<void *> parameterAddresses;

  /// The block as every launch finds it, and whether the device's copy differs from that.
  bundler::Control control{};
  bool controlIsStale = true;
  void *deviceControl = nullptr;
  GpuDriver::Mapping failure;
  GpuDriver::Mapping result;
  std::size_t resultRoom = 0;
  std::size_t partialsRoom = 0;
};

std::unique_ptr<Program> GpuDevice::load(const bundler::Manifest &manifest,
                                         const bundler::BundleRecord &) {
  std::string refusals;
  for (const bundler::Image *image : driver->usableImages(manifest)) {
    try {
      auto program = std::make_unique<GpuProgram>();
      program->module = driver->loadModule(*image);
      program->descriptors = &manifest.passes[image->pass];
      program->functions.resize(2 * manifest.kernels.size());
      return program;
    } catch (const error &refusal) {
      refusals += "; " + image->name() + ": " + refusal.what();
    }
  }
  throw error(name() + " (" + model() + ") loads none of the images of " + manifest.source +
              refusals + "; update the driver");
}

void *GpuDevice::functionOf(const Launch &launch) {
  auto &program = *static_cast<GpuProgram *>(launch.program);
  void *&function = program.functions[2 * launch.kernel + static_cast<std::size_t>(launch.variant)];
  if (!function) {
    void *found = driver->findFunction(program.module, entryName(launch.kernel, launch.variant));
    if (launch.descriptor->stackBytes != 0)
      driver->reserveStack(found, launch.descriptor->stackBytes);
    function = found;
  }
  return function;
}

/// It fixes the order of the operations, so it depends only on the space, the type and the model.
Shape GpuDevice::reductionShape(const Launch &launch) const {
  constexpr std::int64_t blocksPerMultiprocessor = 16;
  const std::int64_t items = itemCount(launch.space);
  const std::int64_t groups = bundler::reducesInGroups(launch.space.size(), items)
                                  ? groupCount(launch.space[0], bundler::reductionGroup)
                                  : items;
  const auto bytesPerBlock = static_cast<std::int64_t>(
      bundler::partialsPerBlock * bundler::valueStride(launch.descriptor->valueBytes));
  Shape shape;
  shape.threads[0] = bundler::blockThreads;
  shape.blocks[0] = std::min({divideUp(groups, bundler::blockThreads),
                              blocksPerMultiprocessor * driver->properties().multiprocessors,
                              std::max<std::int64_t>(1, partialBytes / bytesPerBlock)});
  return shape;
}

void *GpuDevice::allocateOrThrow(std::size_t bytes, const std::string &what) {
  void *block = driver->allocate(bytes);
  if (!block)
    throwOutOfMemory(*this, bytes, what);
  return block;
}

void GpuDevice::prepareControl(const bundler::Descriptor &descriptor, std::size_t blocks) {
  if (!deviceControl) {
    failure = driver->allocateMapped(sizeof(bundler::Failure));
    control.failure = static_cast<bundler::Failure *>(failure.device);
    deviceControl = allocateOrThrow(sizeof control, "the control block");
  }
  if (descriptor.prints && !control.log) {
    control.log = static_cast<bundler::U64 *>(allocateOrThrow(logBytes, "the output of printf"));
    control.logWords = logBytes / sizeof(bundler::U64);
    controlIsStale = true;
  }
  const std::size_t stride = bundler::valueStride(descriptor.valueBytes);
  if (stride > resultRoom) {
    const std::size_t room = std::max<std::size_t>(2 * stride, 4096);
    result = driver->allocateMapped(room);
    resultRoom = room;
    control.result = result.device;
    controlIsStale = true;
  }
  if (const std::size_t needed = blocks * bundler::partialsPerBlock * stride;
      needed > partialsRoom) {
    const std::size_t room = std::max<std::size_t>(needed, 1 << 20);
    void *old = std::exchange(control.partials, allocateOrThrow(room, "the reduction"));
    partialsRoom = room;
    controlIsStale = true;
    if (old)
      driver->release(old);
  }
  if (controlIsStale)
    driver->upload(deviceControl, &control, sizeof control);
  controlIsStale = false;
  std::memset(failure.host, 0, sizeof(bundler::Failure));
}

Outcome GpuDevice::collect(const Launch &launch) {
  driver->synchronize();
  Outcome outcome;
  std::memcpy(&outcome.failure, failure.host, sizeof outcome.failure);
  controlIsStale = outcome.failure.site != 0;
  if (launch.result)
    std::memcpy(launch.result, result.host, launch.descriptor->valueBytes);
  if (launch.descriptor->prints) {
    controlIsStale = true;
    bundler::Control after{};
    driver->download(&after, deviceControl, sizeof after);
    outcome.logOverflowed = after.logUsed > control.logWords;
    outcome.log.resize(std::min(after.logUsed, control.logWords));
    if (!outcome.log.empty())
      driver->download(outcome.log.data(), control.log, outcome.log.size() * sizeof(bundler::U64));
  }
  return outcome;
}

Outcome GpuDevice::run(const Launch &launch) {
  const bundler::Descriptor &descriptor = *launch.descriptor;
  void *function = functionOf(launch);
  parameterAddresses.clear();
  if (descriptor.watches && !std::exchange(hasWarned, true))
    std::fprintf(stderr, "gpuc: -fgpuc-check finds races only on the CPU; set GPUC_DEVICE=cpu\n");
  const bool isFast = launch.variant == bundler::Variant::Fast;
  for (const std::uint32_t position :
       std::span(descriptor.parameters)
           .first(isFast ? descriptor.fastParameters : descriptor.parameters.size()))
    parameterAddresses.push_back(launch.parameters + position);
  parameterAddresses.push_back(nullptr);
  const auto start = [&](std::span<const bundler::Axis> part, const Shape &shape) {
    fillLaunchSlots(launch, part, deviceControl);
    driver->launch(function, shape, parameterAddresses.data());
  };

  if (launch.result) {
    const Shape shape = reductionShape(launch);
    prepareControl(descriptor, shape.blocks[0]);
    start(launch.space, shape);
    return collect(launch);
  }
  const bool answers = launch.answers();
  if (answers)
    prepareControl(descriptor, 0);
  forEachGrid(launch.space, isFast ? descriptor.itemsPerThread : 1, driver->properties().maxBlocks,
              start);
  return answers ? collect(launch) : Outcome{};
}

} // namespace

std::unique_ptr<Device> makeGpuDevice(std::unique_ptr<GpuDriver> driver) {
  return std::make_unique<GpuDevice>(std::move(driver));
}

} // namespace gpuc::runtime
