#include "runtime/bundles.h"

namespace gpuc::runtime {

Bundle &Bundles::add(abi::BundleRecord &record) {
  const std::atomic_ref state(record.state);
  const Lock lock(mutex);
  if (!state.load()) {
    const std::size_t slot =
        std::ranges::find(slots, nullptr, &std::unique_ptr<Bundle>::get) - slots.begin();
    slots.resize(std::max(slots.size(), slot + 1));
    slots[slot] = std::make_unique<Bundle>(Bundle{&record, slot, ++count});
    state = slots[slot].get();
  }
  return *static_cast<Bundle *>(state.load());
}

std::unique_ptr<Bundle> Bundles::remove(abi::BundleRecord &record) {
  const Lock lock(mutex);
  void *state = std::atomic_ref(record.state).exchange(nullptr);
  return state ? std::move(slots[static_cast<Bundle *>(state)->slot]) : nullptr;
}

const std::shared_ptr<const bundler::Manifest> &Bundles::manifestOf(Bundle &bundle) {
  if (!bundle.manifest) {
    std::string_view bytes(bundle.record->bytes, bundle.record->size);
    std::string problem;
    std::optional<bundler::Manifest> manifest = bundler::readBundle(bytes, problem);
    if (!manifest)
      throw error("cannot read this program's kernels: " + problem);
    bundle.manifest = std::make_shared<bundler::Manifest>(std::move(*manifest));
  }
  return bundle.manifest;
}

const bundler::Manifest &Bundles::manifestWith(const abi::KernelRecord &kernel) {
  Bundle &bundle = of(*kernel.bundle);
  const Lock lock(mutex);
  const bundler::Manifest &manifest = *manifestOf(bundle);
  if (kernel.index >= manifest.kernels.size())
    throw error("cannot read this program's kernels: the bundle's manifest is damaged; rebuild the "
                "file");
  return manifest;
}

std::string Bundles::locationOf(const abi::KernelRecord &kernel) {
  return manifestWith(kernel).nameOf(kernel.index);
}

const abi::Descriptor &Bundles::descriptorOf(const abi::KernelRecord &kernel) {
  const bundler::Manifest &manifest = manifestWith(kernel);
  return manifest.targets[manifest.images.front().target][kernel.index];
}

std::vector<std::shared_ptr<const bundler::Manifest>> Bundles::manifests() {
  std::vector<std::shared_ptr<const bundler::Manifest>> all;
  const Lock lock(mutex);
  for (const std::unique_ptr<Bundle> &bundle : slots)
    if (bundle)
      all.push_back(manifestOf(*bundle));
  return all;
}

} // namespace gpuc::runtime
