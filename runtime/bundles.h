// The bundles of the program and its libraries. Each holds one source file's kernels.
#pragma once

#include "runtime/streams/stream.h"

namespace gpuc::runtime {

/// A bundle's kernels, ready to run on one card.
struct Module {
  /// This is the CPU if that stands in for the card that was asked for.
  Card *card = nullptr;
  std::unique_ptr<Program> program;
  std::vector<Kernel> kernels;
};

struct Bundle {
  abi::BundleRecord *record = nullptr;
  /// A later bundle may get the same slot, but never the same number.
  std::size_t slot = 0;
  std::uint64_t number = 0;
  /// `Bundles` reads the manifest at its first use.
  std::shared_ptr<const bundler::Manifest> manifest = nullptr;
  /// `Cards` loads the modules. The key is the index of the card that was asked for.
  std::map<std::size_t, Module> modules = {};
  /// The file's constructors fill this. The key is the kernel's number.
  std::map<std::size_t, const abi::Replay *> replays = {};
};

class Bundles {
public:
  /// Registers the bundle if need be, since a constructor with an extreme priority can launch
  /// first.
  Bundle &of(abi::BundleRecord &record) {
    void *known = std::atomic_ref(record.state).load(std::memory_order_acquire);
    return known ? *static_cast<Bundle *>(known) : add(record);
  }
  std::unique_ptr<Bundle> remove(abi::BundleRecord &record);

  /// These four throw a `gpuc::error` if a bundle cannot be read, or lacks the kernel.
  const bundler::Manifest &manifestWith(const abi::KernelRecord &kernel);
  std::string locationOf(const abi::KernelRecord &kernel);
  /// Returns the CPU's, which lasts as long as the bundle.
  const abi::Descriptor &descriptorOf(const abi::KernelRecord &kernel);
  std::vector<std::shared_ptr<const bundler::Manifest>> manifests();

  /// The handlers of `fork` hold this too.
  Mutex mutex;

private:
  Bundle &add(abi::BundleRecord &record);
  const std::shared_ptr<const bundler::Manifest> &manifestOf(Bundle &bundle) GPUC_REQUIRES(mutex);

  std::vector<std::unique_ptr<Bundle>> slots GPUC_GUARDED_BY(mutex);
  std::uint64_t count GPUC_GUARDED_BY(mutex) = 0;
};

} // namespace gpuc::runtime
