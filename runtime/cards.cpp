#include "runtime/cards.h"

#include "runtime/devices/cpu/cpu_device.h"
#include "runtime/support/census.h"

#include <utility>

namespace gpuc::runtime {

const Selection &Cards::selected() {
  if (selection)
    return *selection;
  const census::ServiceStart start;
  const auto manifests = bundles.manifests();
  std::vector<const bundler::Manifest *> programs(manifests.size());
  std::ranges::transform(manifests, programs.begin(), [](const auto &each) { return each.get(); });
  Selection chosen = selectDevice(programs);
  if (profile)
    profile->setDevice(chosen.device->name(), chosen.device->model(),
                       chosen.device->bytesPerSecond());
  numbered[chosen.number] = &add(std::move(chosen.device));
  return selection.emplace(std::move(chosen));
}

Card &Cards::add(std::unique_ptr<Device> device) {
  // The vendor's own handler for `exit` must be the older.
  device->enter();
  std::atexit(onExit);
  const Lock lock(mutex);
  Card &card = cards.emplace_back(std::move(device), cards.size(), profile);
  isAnyGpu = isAnyGpu || card.isGpu;
  return card;
}

int Cards::defaultNumber() {
  const Lock lock(setup);
  return selected().number;
}

int Cards::count() {
  const Lock lock(setup);
  return selected().count;
}

Card &Cards::open(int number) {
  const Lock lock(setup);
  const Selection &kind = selected();
  if (!numbered.contains(number)) {
    const census::ServiceStart start;
    numbered.emplace(number, &add(openDevice(kind, number)));
  }
  return *numbered[number];
}

Card &Cards::standIn() {
  const Lock lock(setup);
  if (!host)
    host = &add(makeCpuDevice(false));
  return *host;
}

const Module &Cards::moduleOf(Bundle &bundle, Card &card, Streams &streams) {
  const Lock lock(setup);
  if (!bundle.modules.contains(card.index))
    bundle.modules.emplace(card.index, load(bundle, card, streams));
  return bundle.modules.at(card.index);
}

Module Cards::load(const Bundle &bundle, Card &card, Streams &streams) {
  const bundler::Manifest &manifest = *bundle.manifest;
  Module module;
  const auto loadOn = [&](Card &target) {
    if (!target.device.hasImage(manifest))
      throw error(describeMissingImage(target.device, manifest));
    module.card = &target;
    module.program = streams.on(target).use(
        [&](Device &device) { return device.load(manifest, *bundle.record); });
  };
  try {
    loadOn(card);
  } catch (const error &problem) {
    if (selected().isRequired)
      throw;
    // A card that has faulted loads nothing, and that must not pass for an old driver.
    streams.on(card).use([](Device &device) { device.synchronize(); });
    if (!std::exchange(hasWarnedOfHost, true))
      std::fprintf(stderr, "gpuc: running some kernels on the CPU: %s\n", problem.what());
    loadOn(standIn());
  }

  for (const abi::Descriptor &descriptor : *module.program->descriptors) {
    Kernel kernel{manifest.nameOf(module.kernels.size()), &descriptor, nullptr, {}};
    attachProfile(kernel, profile, "");
    if (const auto replay = bundle.replays.find(module.kernels.size());
        replay != bundle.replays.end() && module.card->worksInPlace)
      kernel.replay = replay->second;
    module.kernels.push_back(std::move(kernel));
  }
  return module;
}

std::vector<Stream *> Cards::allStreams() {
  std::vector<Stream *> streams;
  const Lock lock(mutex);
  for (Card &card : cards)
    card.appendStreams(streams);
  return streams;
}

void Cards::beforeFork() {
  mutex.lock();
  std::ranges::for_each(cards, &Card::beforeFork);
}

void Cards::afterFork(bool isChild) {
  for (Card &card : cards)
    card.afterFork(isChild);
  if (isChild)
    profile = nullptr;
  mutex.unlock();
}

} // namespace gpuc::runtime
