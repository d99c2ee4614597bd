// What all GPUs have in common: choosing an image, shaping a launch, and a stream for each sibling.
#include "abi/image_marks.h"
#include "runtime/devices/gpu/bins.h"
#include "runtime/devices/gpu/controls.h"
#include "runtime/devices/gpu/shapes.h"
#include "runtime/devices/gpu/transfers.h"
#include "runtime/devices/teams.h"

#include <gpuc/error.hpp>

#include <algorithm>
#include <utility>

namespace gpuc::runtime {
namespace {

constexpr std::size_t variants = std::size(abi::variantNames);

struct GpuProgram : Program {
  GpuProgram(std::shared_ptr<GpuCard> home, std::size_t kernels)
      : card(std::move(home)), functions(variants * kernels) {}
  ~GpuProgram() override {
    if (!module || !card->isAlive())
      return;
    const std::lock_guard lock(card->mutex);
    module.reset();
  }

  std::shared_ptr<GpuCard> card;
  GpuCard::Handle module;
  /// The image's marks.
  bool startsEarly = false;
  bool flagsEnds = false;
  /// One for each variant of each kernel, found at first use.
  std::vector<std::atomic<void *>> functions;
};

struct GpuEvent : Event {
  GpuCard::Handle handle;
};

void *handleOf(const Event &event) { return static_cast<const GpuEvent &>(event).handle.get(); }

class GpuDevice final : public Device {
public:
  explicit GpuDevice(std::shared_ptr<GpuCard> home)
      : card(std::move(home)), driver(card->driver.get()) {}
  ~GpuDevice() override {
    if (stream)
      GpuCard::Releaser{card, &GpuDriver::synchronize}(stream.get());
  }

  [[nodiscard]] std::string name() const override { return driver->properties().name; }
  [[nodiscard]] std::string model() const override {
    return driver->properties().model + ", " + driver->properties().arch;
  }
  [[nodiscard]] bool worksInPlace() const override { return false; }
  [[nodiscard]] bool hasImage(const bundler::Manifest &manifest) const override {
    return !driver->usableImages(manifest).empty();
  }

  void enter() override {
    card->enter();
    if (!stream)
      stream = card->own(driver->createStream(), &GpuDriver::destroyStream);
  }
  [[nodiscard]] std::unique_ptr<Device> sibling() const override {
    return std::make_unique<GpuDevice>(card);
  }
  [[nodiscard]] void *nativeStream() const override { return stream.get(); }

  void *allocate(std::size_t bytes) override { return driver->allocate(bytes); }
  void release(void *device) override { driver->release(device); }
  GpuDriver::Memory memory() override { return driver->memory(); }
  void recycle(void *, std::size_t) override {}
  void upload(void *device, const void *host, std::size_t bytes) override {
    transfers.upload(device, host, bytes);
  }
  void download(void *host, const void *device, std::size_t bytes) override {
    transfers.download(host, device, bytes);
  }
  void synchronize() override {
    waits.untilIdle();
    noteIdle();
  }

  std::unique_ptr<Event> makeEvent(bool isTimed) override {
    auto event = std::make_unique<GpuEvent>();
    event->handle = card->own(driver->createEvent(isTimed), &GpuDriver::destroyEvent);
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
  void start(const Launch &launch, std::uintptr_t tag) override {
    startLoop(launch, launch.answers() ? ring.take(tag) : nullptr);
  }
  std::optional<LateFailure> takeFailure() override {
    if (!ring.isIdle())
      synchronize();
    return std::exchange(ring.firstFailure, std::nullopt);
  }

private:
  void noteIdle() {
    ring.harvest();
    transfers.noteIdle();
  }
  Outcome collect(const Launch &launch);
  void *functionOf(const Launch &launch, abi::Variant variant);
  [[nodiscard]] Shape reductionShape(const Launch &launch) const;
  void startGrid(void *function, const Launch &launch, std::span<const abi::Axis> part,
                 const Shape &shape, void *control);
  void startTeams(void *function, const Launch &launch, void *control);
  void startBinned(const Launch &launch, const BinPlan &bins, void *control);
  void startLoop(const Launch &launch, void *control);

  std::shared_ptr<GpuCard> card;
  GpuDriver *driver;
  GpuCard::Handle stream;
  Waits waits{*this, *card};
  Transfers transfers{*this, *card, waits};
  ControlBlock block{*this, *card};
  ControlRing ring{*this, *card};
  std::vector<void *> parameterAddresses;
};

std::unique_ptr<Program> GpuDevice::load(const bundler::Manifest &manifest,
                                         const abi::BundleRecord &) {
  auto program = std::make_unique<GpuProgram>(card, manifest.kernels.size());
  std::string refusals;
  for (const bundler::Image *image : driver->usableImages(manifest)) {
    try {
      const std::lock_guard lock(card->mutex);
      program->module = card->own(driver->loadModule(*image), &GpuDriver::unloadModule);
      program->descriptors = &manifest.passes[image->pass];
      program->startsEarly = image->bytes.find(abi::earlyStartMark) != std::string_view::npos;
      program->flagsEnds = image->bytes.find(abi::endFlagMark) != std::string_view::npos;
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
  const std::lock_guard lock(card->mutex);
  void *found = driver->findFunction(program.module.get(), entryName(launch.kernel, variant));
  if (launch.descriptor->stackBytes != 0)
    driver->reserveStack(found, launch.descriptor->stackBytes);
  if (hasTeams(launch))
    driver->allowScratch(found);
  function = found;
  return found;
}

/// It fixes the order of the operations, so it depends only on the space, the type and the model.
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
  waits.noteWork();
  if (static_cast<GpuProgram *>(launch.program)->startsEarly)
    driver->launchEarly(function, shape, parameterAddresses.data(), stream.get());
  else
    driver->launch(function, shape, parameterAddresses.data(), stream.get());
}

void GpuDevice::startTeams(void *function, const Launch &launch, void *control) {
  const GpuDriver::Properties &limits = driver->properties();
  Shape team;
  team.threads[0] = launch.descriptor->footprint.teamItems;
  team.scratchBytes = layOutScratch(launch, limits.scratchBytes, *this);
  forEachGridOfTeams(launch.space, team, limits.maxBlocks,
                     [&](std::span<const abi::Axis> part, const Shape &shape) {
                       startGrid(function, launch, part, shape, control);
                     });
}

void GpuDevice::startBinned(const Launch &launch, const BinPlan &bins, void *control) {
  void *function = functionOf(launch, abi::Variant::Binned);
  Layout layout = chooseLayout(*launch.descriptor, abi::Variant::General, launch.space,
                               driver->properties().multiprocessors);
  layout.axes[0].items = launch.descriptor->binnedItems;
  forEachGrid(launch.space, layout, driver->properties().maxBlocks,
              [&](std::span<const abi::Axis> part, const Shape &shape) {
                startGrid(function, launch, part, bins.narrow(shape), control);
              });
}

void GpuDevice::startLoop(const Launch &launch, void *control) {
  if (hasTeams(launch))
    return startTeams(functionOf(launch, launch.variant), launch, control);
  if (const std::optional<BinPlan> bins = planBins(launch, driver->properties()))
    return startBinned(launch, *bins, control);
  const Layout layout = chooseLayout(*launch.descriptor, launch.variant, launch.space,
                                     driver->properties().multiprocessors);
  void *function = functionOf(launch, layout.variant);
  forEachGrid(launch.space, layout, driver->properties().maxBlocks,
              [&](std::span<const abi::Axis> part, const Shape &shape) {
                startGrid(function, launch, part, shape, control);
              });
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

Outcome GpuDevice::run(const Launch &launch) {
  if (launch.result) {
    void *function = functionOf(launch, launch.variant);
    const Shape shape = reductionShape(launch);
    startGrid(function, launch, launch.space, shape,
              block.prepare(*launch.descriptor, shape.blocks[0]));
    return collect(launch);
  }
  const bool answers = launch.answers();
  startLoop(launch, answers ? block.prepare(*launch.descriptor, 0) : nullptr);
  return answers ? collect(launch) : Outcome{};
}

} // namespace

std::unique_ptr<Device> makeGpuDevice(std::unique_ptr<GpuDriver> driver) {
  return std::make_unique<GpuDevice>(std::make_shared<GpuCard>(std::move(driver)));
}

} // namespace gpuc::runtime
