// Bundles, and the launches of their kernels.
#include "runtime/runtime.h"

#include "runtime/profile/nvtx.h"
#include "runtime/streams/outcome.h"

namespace gpuc::runtime {

void Runtime::add(abi::BundleRecord &record) { bundleOf(record); }

/// At exit other threads may still be running its kernels, and nothing is gained by unloading.
void Runtime::remove(abi::BundleRecord &record) {
  if (isExiting)
    return;
  std::unique_ptr<Bundle> bundle;
  {
    const std::lock_guard lock(registry);
    if (void *state = std::atomic_ref(record.state).exchange(nullptr))
      bundle = std::move(bundles[static_cast<Bundle *>(state)->slot]);
  }
  // Their failures become text, which needs nothing of the library.
  if (bundle && !bundle->modules.empty())
    for (Stream *stream : allStreams())
      stream->waitQuietly();
}

/// A constructor or destructor with an extreme priority can launch while no bundle is registered.
Runtime::Bundle &Runtime::bundleOf(abi::BundleRecord &record) {
  const std::atomic_ref state(record.state);
  if (void *known = state.load(std::memory_order_acquire))
    return *static_cast<Bundle *>(known);
  const std::lock_guard lock(registry);
  if (!state.load()) {
    const std::size_t slot =
        std::ranges::find(bundles, nullptr, &std::unique_ptr<Bundle>::get) - bundles.begin();
    bundles.resize(std::max(bundles.size(), slot + 1));
    bundles[slot] = std::make_unique<Bundle>(Bundle{&record, slot, ++bundleCount});
    state = bundles[slot].get();
  }
  return *static_cast<Bundle *>(state.load());
}

/// It needs the registry's lock.
std::shared_ptr<const bundler::Manifest> Runtime::manifestOf(Bundle &bundle) {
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

std::string Runtime::locationOf(const abi::KernelRecord &kernel) {
  Bundle &bundle = bundleOf(*kernel.bundle);
  const std::lock_guard lock(registry);
  const std::vector<std::string> &locations = manifestOf(bundle)->kernels;
  if (kernel.index >= locations.size())
    throw error("cannot read this program's kernels: the bundle's manifest is damaged; rebuild the "
                "file");
  return locations[kernel.index];
}

HostThread::Binding &Runtime::bind(HostThread &thread, const abi::KernelRecord &kernel) {
  Bundle &bundle = bundleOf(*kernel.bundle);
  Card &card = cardOf(thread);
  if (thread.bindings.size() <= card.index)
    thread.bindings.resize(card.index + 1);
  std::vector<HostThread::Binding> &bindings = thread.bindings[card.index];
  if (bindings.size() <= bundle.slot)
    bindings.resize(bundle.slot + 1);
  HostThread::Binding &binding = bindings[bundle.slot];
  if (binding.bundle == bundle.number && kernel.index < binding.histories.size())
    return binding;

  locationOf(kernel);
  const std::lock_guard lock(setup);
  auto loaded = bundle.modules.find(card.index);
  if (loaded == bundle.modules.end())
    loaded = bundle.modules.emplace(card.index, load(bundle, thread, card)).first;
  const Module &module = loaded->second;
  binding = {bundle.number, &module, &thread.streams.on(*module.card),
             std::vector<History>(module.kernels.size())};
  return binding;
}

void Runtime::launch(const abi::KernelRecord &kernel, const void *closure, const range *axes,
                     void *result, bool defers) {
  HostThread &own = thread();
  flushingOnFailure(own, [&] {
    try {
      launchOn(own, kernel, closure, axes, result, defers);
    } catch (...) {
      // An earlier failure comes first.
      own.endChain();
      throw;
    }
  });
}

void Runtime::launchOn(HostThread &thread, const abi::KernelRecord &kernel, const void *closure,
                       const range *axes, void *result, bool defers) {
  Launcher::Result ran;
  const Kernel *loaded = nullptr;
  Stream *stream = nullptr;
  std::optional<error> earlier;
  try {
    if (!defers || thread.deferred.isCrowded())
      thread.deferred.flush();
    do {
      HostThread::Binding &binding = bind(thread, kernel);
      loaded = &binding.module->kernels[kernel.index];
      stream = binding.stream;
      earlier = thread.failureBefore(*stream, *loaded->descriptor);
      if (earlier)
        break;
      Launch launch;
      launch.program = binding.module->program.get();
      launch.kernel = kernel.index;
      launch.descriptor = loaded->descriptor;
      launch.result = result;
      std::array<abi::Axis, 4> space;
      for (std::size_t d = 0; d < launch.descriptor->rank; ++d)
        space[d] = {axes[d].lo, axes[d].hi - axes[d].lo};
      launch.space = std::span(space).first(launch.descriptor->rank);
      if (defers && result)
        thread.deferred.touch(Range::of(result, launch.descriptor->valueBytes), true);

      const ProfilerRange named(loaded->location.c_str());
      Launcher::Request request{*stream,
                                *loaded,
                                launch,
                                closure,
                                kernel.bundle->countFunctions,
                                binding.histories[kernel.index],
                                defers,
                                defers && thread.isChained};
      retryingAlone([&](bool isAlone) {
        // The launch's own automatic copies may hold more room than it needs.
        if (isAlone)
          thread.deferred.flush();
        request.isAlone = isAlone;
        thread.launcher.run(request, ran);
      });
    } while (ran.isTurnedAway);
    thread.deferred.noteLaunch();
    if (ran.hasWaited)
      stream->waitForFailures();
  } catch (const error &failure) {
    throw blame(locationOf(kernel), failure);
  }
  if (earlier)
    throw error(*earlier);
  if (ran.isUnanswered)
    thread.unanswered = stream;

  if (!ran.hasWaited)
    return;
  try {
    deliver(ran.outcome, *loaded->descriptor);
  } catch (const error &failure) {
    // An earlier failure may be the cause of this one.
    thread.throwFailure();
    throw blame(loaded->location, failure);
  }
  thread.throwFailure();
}

void Runtime::refuse(const abi::KernelRecord &kernel, const char *cause) {
  thread().endChain();
  throw blame(locationOf(kernel), error(cause));
}

/// Other threads' failures are left for those threads.
void Runtime::synchronize() {
  HostThread &own = thread();
  for (Stream *stream : allStreams()) {
    if (!own.streams.includes(*stream)) {
      stream->waitQuietly();
      continue;
    }
    // Native code may have kept the stream's handle.
    if (!residency.isRetired)
      stream->noteForeignWork();
    stream->wait();
  }
  own.throwFailure();
}

} // namespace gpuc::runtime
