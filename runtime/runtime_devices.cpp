// Opens devices, and loads kernels on them.
#include "runtime/runtime.h"

#include "runtime/devices/cpu/cpu_device.h"

#include <utility>

namespace gpuc::runtime {

/// This and the next three need the lock `setup`.
const Selection &Runtime::selected() {
  if (selection)
    return *selection;
  std::vector<std::shared_ptr<const bundler::Manifest>> manifests;
  std::vector<const bundler::Manifest *> programs;
  {
    const std::lock_guard lock(registry);
    for (const std::unique_ptr<Bundle> &bundle : bundles)
      if (bundle)
        programs.push_back(manifests.emplace_back(manifestOf(*bundle)).get());
  }
  Selection chosen = selectDevice(programs);
  if (profile)
    profile->setDevice(chosen.device->name(), chosen.device->model());
  numbered[chosen.number] = &addCard(std::move(chosen.device));
  return selection.emplace(std::move(chosen));
}

Card &Runtime::addCard(std::unique_ptr<Device> device) {
  // The vendor's own handler for `exit` must be the older.
  device->enter();
  std::atexit([] { get().retire(); });
  const std::lock_guard lock(registry);
  Card &card = cards.emplace_back(std::move(device), cards.size(), profile.get());
  hasGpu = hasGpu || card.isGpu;
  return card;
}

Card &Runtime::open(int number) {
  const Selection &kind = selected();
  if (!numbered.contains(number)) {
    Card &card = addCard(openDevice(kind, number));
    numbered[number] = &card;
  }
  return *numbered[number];
}

Card &Runtime::standIn() {
  if (!host)
    host = &addCard(makeCpuDevice(false));
  return *host;
}

Card &Runtime::cardOf(HostThread &thread) {
  if (thread.card && !(thread.card->isGpu && residency.isRetired))
    return *thread.card;
  const std::lock_guard lock(setup);
  if (!thread.card) {
    thread.deviceNumber = selected().number;
    thread.card = &open(thread.deviceNumber);
  }
  return thread.card->isGpu && residency.isRetired ? standIn() : *thread.card;
}

Module Runtime::load(Bundle &bundle, HostThread &thread, Card &card) {
  const bundler::Manifest &manifest = *bundle.manifest;
  Module module;
  const auto loadOn = [&](Card &target) {
    if (!target.device.hasImage(manifest))
      throw error(describeMissingImage(target.device, manifest));
    module.card = &target;
    module.program = thread.streams.on(target).use(
        [&](Device &device) { return device.load(manifest, *bundle.record); });
  };
  try {
    loadOn(card);
  } catch (const error &problem) {
    if (selected().isRequired)
      throw;
    // A card that has faulted loads nothing, and that must not pass for an old driver.
    thread.streams.on(card).use([](Device &device) { device.synchronize(); });
    if (!std::exchange(hasWarnedOfHost, true))
      std::fprintf(stderr, "gpuc: running some kernels on the CPU: %s\n", problem.what());
    loadOn(standIn());
  }

  for (const abi::Descriptor &descriptor : *module.program->descriptors) {
    Kernel kernel{manifest.kernels[module.kernels.size()], &descriptor, nullptr, {}};
    if (profile) {
      kernel.profile = &profile->kernel(kernel.location);
      for (const abi::Object &object : descriptor.objects)
        kernel.captures.push_back(
            &profile->capture(*kernel.profile, object.name.empty() ? "captures" : object.name));
    }
    module.kernels.push_back(std::move(kernel));
  }
  return module;
}

std::vector<Stream *> Runtime::allStreams() {
  std::vector<Stream *> streams;
  const std::lock_guard lock(registry);
  for (Card &card : cards)
    card.appendStreams(streams);
  return streams;
}

const char *Runtime::deviceName() {
  HostThread &own = thread();
  cardOf(own);
  return own.card->name.c_str();
}

int Runtime::deviceCount() {
  const std::lock_guard lock(setup);
  return selected().count;
}

int Runtime::currentDevice() {
  HostThread &own = thread();
  cardOf(own);
  return own.deviceNumber;
}

/// A thread's automatic copies are all on one card.
void Runtime::setDevice(int number) {
  HostThread &own = thread();
  if (own.card && own.deviceNumber == number)
    return;
  own.deferred.flush();
  const std::lock_guard lock(setup);
  own.card = &open(number);
  own.deviceNumber = number;
}

} // namespace gpuc::runtime
