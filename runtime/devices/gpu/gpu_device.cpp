#include "runtime/devices/gpu/gpu_device.h"

#include "abi/image_marks.h"
#include "runtime/devices/gpu/bins.h"
#include "runtime/devices/gpu/controls.h"
#include "runtime/devices/gpu/sequence_block.h"
#include "runtime/devices/gpu/shapes.h"
#include "runtime/devices/gpu/shared_loops.h"
#include "runtime/devices/gpu/transfers.h"

#include <algorithm>
#include <utility>

namespace gpuc::runtime {
namespace {

constexpr std::size_t variants = std::size(abi::variantNames);

struct GpuProgram : Program {
  GpuProgram(std::shared_ptr<GpuContext> home, std::size_t kernels)
      : context(std::move(home)), functions(variants * kernels) {}
  ~GpuProgram() override {
    if (!module || !context->isAlive())
      return;
    const Lock lock(context->mutex);
    module.reset();
  }

  void readMarks(std::string_view image) {
    constexpr std::string_view prefix = "gpuc_mark_";
    static_assert(std::string_view(abi::earlyStartMark).starts_with(prefix) &&
                  std::string_view(abi::endFlagMark).starts_with(prefix));
    for (auto at = image.find(prefix); at != image.npos; at = image.find(prefix, at + 1)) {
      startsEarly |= image.substr(at).starts_with(abi::earlyStartMark);
      flagsEnds |= image.substr(at).starts_with(abi::endFlagMark);
      if (startsEarly && flagsEnds)
        return;
    }
  }

  std::shared_ptr<GpuContext> context;
  GpuContext::Handle module;
  /// These two say which marks the image has.
  bool startsEarly = false;
  bool flagsEnds = false;
  /// See `abi::matrixArch`.
  bool usesMatrixUnits = false;
  /// Each variant of each kernel has a function, which is found at first use.
  std::vector<std::atomic<void *>> functions;
  std::atomic<void *> sequenceFunction = nullptr;
};

struct GpuEvent : Event {
  GpuContext::Handle handle;
};

void *handleOf(const Event &event) { return static_cast<const GpuEvent &>(event).handle.get(); }

class GpuDevice final : public Device {
public:
  explicit GpuDevice(std::shared_ptr<GpuContext> home)
      : context(std::move(home)), driver(context->driver.get()) {}
  ~GpuDevice() override {
    if (stream)
      GpuContext::Releaser{context, &GpuDriver::synchronize}(stream.get());
  }

  [[nodiscard]] std::string name() const override { return driver->properties().name; }
  [[nodiscard]] std::string model() const override {
    return driver->properties().model + ", " + driver->properties().arch;
  }
  [[nodiscard]] double bytesPerSecond() const override { return driver->bytesPerSecond(); }
  [[nodiscard]] bool isGpu() const override { return true; }
  [[nodiscard]] bool worksInPlace() const override { return false; }
  [[nodiscard]] bool hasImage(const bundler::Manifest &manifest) const override {
    return !driver->usableImages(manifest).empty();
  }

  void enter() override {
    context->enter();
    if (!stream)
      stream = context->own(driver->createStream(), &GpuDriver::destroyStream);
  }
  [[nodiscard]] std::unique_ptr<Device> sibling() const override {
    return std::make_unique<GpuDevice>(context);
  }
  [[nodiscard]] void *nativeStream() const override { return stream.get(); }

  void *allocate(std::size_t bytes) override { return driver->allocate(bytes); }
  void release(void *device) override { driver->release(device); }
  MemorySize memory() override { return driver->memory(); }
  void recycle(void *, std::size_t) override {}
  void upload(void *device, const void *host, std::size_t bytes) override {
    transfers.upload(device, host, bytes);
  }
  void download(void *host, const void *device, std::size_t bytes) override {
    transfers.download(host, device, bytes);
  }
  void clear(void *device, std::size_t bytes) override {
    waits.noteWork();
    driver->clear(device, bytes, stream.get());
  }
  bool isPinned(const void *host) override { return driver->isPinned(host); }
  void synchronize() override {
    waits.untilIdle();
    noteIdle();
  }

  void waitForCard() override { driver->waitForCard(); }

  std::unique_ptr<Event> makeEvent(bool isTimed) override {
    auto event = std::make_unique<GpuEvent>();
    event->handle = context->own(driver->createEvent(isTimed), &GpuDriver::destroyEvent);
    return event;
  }
  void record(Event &event) override { driver->record(handleOf(event), stream.get()); }
  void orderAfter(const Event &event) override {
    driver->orderAfter(handleOf(event), stream.get());
  }
  bool hasPassed(const Event &event) override { return driver->hasPassed(handleOf(event)); }
  void waitFor(const Event &event) override { driver->waitFor(handleOf(event)); }
  double secondsBetween(const Event &from, const Event &to) override {
    waitFor(from);
    waitFor(to);
    return driver->secondsBetween(handleOf(from), handleOf(to));
  }

  std::unique_ptr<Program> load(const bundler::Manifest &manifest,
                                const abi::BundleRecord &) override;
  Outcome run(const Launch &launch) override;
  void start(const Step &step) override { startLoop(step.launch, controlOf(step)); }
  void startTogether(std::span<const Step> steps, std::span<const Strand> strands) override;

  std::optional<LateFailure> takeFailure() override {
    if (!ring.isIdle())
      synchronize();
    return std::exchange(ring.firstFailure, std::nullopt);
  }

private:
  void noteIdle() {
    ring.collect();
    transfers.noteIdle();
  }
  void *controlOf(const Step &step) {
    return step.launch.answers() ? ring.take(step.tag) : nullptr;
  }
  Outcome collect(const Launch &launch);
  void *functionOf(const Launch &launch, abi::Variant variant);
  [[nodiscard]] Shape reductionShape(const Launch &launch) const;
  void enqueue(const Program &program, void *function, const Shape &shape);
  void startGrid(void *function, const Launch &launch, std::span<const abi::Axis> part,
                 const Shape &shape, void *control);
  void startTeams(const Launch &launch, void *control);
  [[nodiscard]] std::optional<SharedLoop> sharedLoopOf(const Launch &launch) const;
  void startLoop(const Launch &launch, void *control);
  [[nodiscard]] bool storesValues(const Launch &launch);

  std::shared_ptr<GpuContext> context;
  GpuDriver *driver;
  GpuContext::Handle stream;
  Waits waits{*this, *context};
  Transfers transfers{*this, *context, waits};
  ControlBlock block{*this, *context};
  ControlRing ring{*this, *context};
  std::vector<void *> parameterAddresses;
  SequenceBlock sequence;
};

std::unique_ptr<Program> GpuDevice::load(const bundler::Manifest &manifest,
                                         const abi::BundleRecord &) {
  auto program = std::make_unique<GpuProgram>(context, manifest.kernels.size());
  std::string refusals;
  for (const bundler::Image *image : driver->usableImages(manifest)) {
    try {
      const Lock lock(context->mutex);
      program->module = context->own(driver->loadModule(*image), &GpuDriver::unloadModule);
      program->descriptors = &manifest.targets[image->target];
      program->readMarks(image->bytes);
      program->usesMatrixUnits = image->arch == driver->properties().arch &&
                                 image->arch == "sm_" + std::to_string(abi::matrixArch);
      return program;
    } catch (const error &refusal) {
      refusals += "; " + image->name() + ": " + refusal.what();
    }
  }
  throw error(name() + " (" + model() + ") loads none of the images of " + manifest.source +
              refusals + "; update the driver");
}

void *GpuDevice::functionOf(const Launch &launch, abi::Variant variant) {
  auto &program = *static_cast<GpuProgram *>(launch.program);
  std::atomic<void *> &function =
      program.functions[variants * launch.kernel + static_cast<std::size_t>(variant)];
  if (void *known = function.load(std::memory_order_acquire))
    return known;
  static std::atomic<bool> hasWarned = false;
  if (launch.descriptor->watches && !hasWarned.exchange(true))
    std::fprintf(stderr, "gpuc: -fgpuc-check finds races only on the CPU; set GPUC_DEVICE=cpu\n");
  const Lock lock(context->mutex);
  void *found = driver->findFunction(program.module.get(), entryName(launch.kernel, variant));
  if (launch.descriptor->stackBytes != 0)
    driver->reserveStack(found, launch.descriptor->stackBytes);
  if (launch.hasTeams() || variant == abi::Variant::Staged)
    driver->allowScratch(found);
  function = found;
  return found;
}

/// The shape fixes the order of the operations, so it depends only on space, type and model.
Shape GpuDevice::reductionShape(const Launch &launch) const {
  constexpr std::int64_t blocksPerMultiprocessor = 16;
  const std::int64_t items = itemCount(launch.space);
  const std::int64_t groups = abi::reducesInGroups(launch.space.size(), items)
                                  ? groupCount(launch.space[0], abi::reductionGroup)
                                  : items;
  const auto bytesPerBlock = static_cast<std::int64_t>(
      abi::partialsPerBlock * abi::valueStride(launch.descriptor->valueBytes));
  Shape shape;
  shape.threads[0] = abi::blockThreads;
  shape.blocks[0] = std::min({divideUp(groups, abi::blockThreads),
                              blocksPerMultiprocessor * driver->properties().multiprocessors,
                              std::max<std::int64_t>(1, partialBytes / bytesPerBlock)});
  return shape;
}

void GpuDevice::enqueue(const Program &program, void *function, const Shape &shape) {
  waits.noteWork();
  if (static_cast<const GpuProgram &>(program).startsEarly)
    driver->launchEarly(function, shape, parameterAddresses.data(), stream.get());
  else
    driver->launch(function, shape, parameterAddresses.data(), stream.get());
}

void GpuDevice::startGrid(void *function, const Launch &launch, std::span<const abi::Axis> part,
                          const Shape &shape, void *control) {
  const abi::Descriptor &descriptor = *launch.descriptor;
  const bool isFast = launch.variant == abi::Variant::Fast;
  parameterAddresses.clear();
  for (const std::uint32_t position :
       std::span(descriptor.parameters)
           .first(isFast ? descriptor.fastParameters : descriptor.parameters.size()))
    parameterAddresses.push_back(launch.parameters + position);
  parameterAddresses.push_back(nullptr);
  fillLaunchSlots(launch, part, control);
  const auto start = [&] { enqueue(*launch.program, function, shape); };
  if (descriptor.frameBytes <= GpuDriver::largestKeptStack)
    return start();
  const Lock lock(context->mutex);
  driver->withLargeStack(function, stream.get(), start);
}

void GpuDevice::startTeams(const Launch &launch, void *control) {
  void *function = functionOf(launch, launch.variant);
  const GpuDriver::Properties &card = driver->properties();
  checkScratch(launch, card.scratchBytes, *this);
  const Shape ofBlock =
      blockForTeams(*launch.descriptor, launch.space, launch.scratchBytes, card.multiprocessors);
  forEachGrid(
      launch.space, [&](auto part) { return shapeForTeams(part, ofBlock, card.maxBlocks); },
      [&](auto part, const Shape &shape) { startGrid(function, launch, part, shape, control); });
}

std::optional<SharedLoop> GpuDevice::sharedLoopOf(const Launch &launch) const {
  return planSharedLoop(launch, driver->properties(),
                        static_cast<const GpuProgram *>(launch.program)->usesMatrixUnits);
}

void GpuDevice::startLoop(const Launch &launch, void *control) {
  if (launch.hasTeams())
    return startTeams(launch, control);
  if (const std::optional<SharedLoop> shared = sharedLoopOf(launch))
    return startGrid(functionOf(launch, shared->variant), launch, launch.space, shared->shape,
                     control);
  const GpuDriver::Properties &card = driver->properties();
  const std::optional<BinPlan> bins = planBins(launch, card);
  Layout layout = chooseLayout(*launch.descriptor, bins ? abi::Variant::General : launch.variant,
                               launch.space, card.multiprocessors);
  if (bins)
    layout.axes[0].items = launch.descriptor->binnedItems;
  void *function = functionOf(launch, bins ? abi::Variant::Binned : layout.variant);
  forEachGrid(
      launch.space, [&](auto part) { return shapeFor(part, layout, card.maxBlocks); },
      [&](auto part, const Shape &shape) {
        startGrid(function, launch, part, bins ? bins->narrow(shape) : shape, control);
      });
}

void GpuDevice::startTogether(std::span<const Step> steps, std::span<const Strand> strands) {
  auto &program = *static_cast<GpuProgram *>(steps.front().launch.program);
  if (!program.sequenceFunction.load(std::memory_order_acquire)) {
    const Lock lock(context->mutex);
    program.sequenceFunction = driver->findFunction(program.module.get(), abi::sequenceEntry);
  }
  ring.reserve(steps.size());
  for (const Step &step : steps)
    fillLaunchSlots(step.launch, step.launch.space, controlOf(step));
  const Shape shape = sequence.write(steps, strands);
  parameterAddresses = {sequence.data(), nullptr};
  enqueue(program, program.sequenceFunction, shape);
}

Outcome GpuDevice::collect(const Launch &launch) {
  // Where a thread can fail, the flag may be set before its record has arrived.
  if (std::uint32_t *flag = block.endFlag(*launch.descriptor);
      flag && static_cast<GpuProgram *>(launch.program)->flagsEnds && !launch.answers())
    waits.untilSet(*flag);
  else
    waits.untilIdle();
  noteIdle();
  return block.collect(launch);
}

/// Returns true if a tuned variant suits the reduction, and its values have room.
bool GpuDevice::storesValues(const Launch &launch) {
  constexpr std::uint64_t mostBytes = std::uint64_t{256} << 20;
  const abi::Descriptor &descriptor = *launch.descriptor;
  const std::uint64_t stride = abi::valueStride(descriptor.valueBytes);
  const auto items = static_cast<std::uint64_t>(itemCount(launch.space));
  if (!descriptor.hasLoops || items > mostBytes / stride)
    return false;
  const GpuDriver::Properties &card = driver->properties();
  const std::optional<SharedLoop> shared = sharedLoopOf(launch);
  const Layout layout =
      chooseLayout(descriptor, launch.variant, launch.space, card.multiprocessors);
  // A part of the space would not know where its values go.
  if (!shared &&
      (layout.variant == launch.variant || shapeFor(launch.space, layout, card.maxBlocks).tooLong))
    return false;
  // Only the lanes variant changes the order of a sum, which must not depend on the free memory.
  const bool hasRoom = block.reserveValues(items * stride);
  if (!hasRoom && shared && shared->variant == abi::Variant::Lanes)
    throwOutOfMemory(*this, items * stride, "the reduction");
  return hasRoom;
}

Outcome GpuDevice::run(const Launch &launch) {
  if (launch.result) {
    const bool inTwoSteps = storesValues(launch);
    void *function = functionOf(launch, inTwoSteps ? abi::Variant::Combining : launch.variant);
    const Shape shape = reductionShape(launch);
    void *control = block.prepare(*launch.descriptor, shape.blocks[0]);
    if (inTwoSteps)
      startLoop(launch, control);
    startGrid(function, launch, launch.space, shape, control);
    return collect(launch);
  }
  const bool answers = launch.answers();
  startLoop(launch, answers ? block.prepare(*launch.descriptor, 0) : nullptr);
  return answers ? collect(launch) : Outcome{};
}

} // namespace

std::unique_ptr<Device> makeGpuDevice(std::unique_ptr<GpuDriver> driver) {
  return std::make_unique<GpuDevice>(std::make_shared<GpuContext>(std::move(driver)));
}

} // namespace gpuc::runtime
