#include "runtime/runtime.h"

#include "runtime/outcome.h"

#include <atomic>
#include <dlfcn.h>
#include <pthread.h>
#include <utility>

namespace gpuc::runtime {
namespace {

std::atomic<bool> isInUse = false;

std::string blame(const std::string &location, const char *cause) {
  return "kernel at " + location + ": " + cause;
}

/// The runtime's threads and the vendors' libraries outlive a `dlclose` of the library that holds
/// it.
void stayLoaded() {
  Dl_info self{};
  if (dladdr(&isInUse, &self) != 0 &&
      !dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE))
    dlerror();
}

} // namespace

Runtime::Session::Session(Selection chosen, Report &report)
    : selection(std::move(chosen)), pool(*selection.device),
      residency(*selection.device, pool, report), launcher(pool, residency, report) {}

Runtime::Runtime() {
  pthread_atfork([] { get().mutex.lock(); }, [] { get().mutex.unlock(); },
                 [] {
                   Runtime &self = get();
                   self.reportTo.clear();
                   if (self.session)
                     self.session->selection.device->forked();
                   if (self.session && self.session->standIn)
                     self.session->standIn->forked();
                   self.mutex.unlock();
                 });
  isInUse = true;
  stayLoaded();
}

Runtime &Runtime::get() {
  static Runtime &runtime = *new Runtime;
  return runtime;
}

void Runtime::finish() {
  if (!isInUse || get().reportTo.empty())
    return;
  Runtime &self = get();
  const std::lock_guard lock(self.mutex);
  writeReport(self.report, self.reportTo);
}

void Runtime::add(bundler::BundleRecord &record) {
  const std::lock_guard lock(mutex);
  bundleOf(record);
}

void Runtime::remove(bundler::BundleRecord &record) {
  const std::lock_guard lock(mutex);
  bundles.remove_if([&](const Bundle &bundle) { return bundle.record == &record; });
  record.state = nullptr;
  earlyLaunch = nullptr;
}

/// A constructor or destructor with an extreme priority can launch while no bundle is registered.
Runtime::Bundle &Runtime::bundleOf(bundler::BundleRecord &record) {
  if (!record.state) {
    bundles.emplace_back().record = &record;
    record.state = &bundles.back();
  }
  return *static_cast<Bundle *>(record.state);
}

const bundler::Manifest &Runtime::manifestOf(Bundle &bundle) {
  if (!bundle.manifest) {
    std::string_view bytes(bundle.record->bytes, bundle.record->size);
    std::string problem;
    bundle.manifest = bundler::readBundle(bytes, problem);
    if (!bundle.manifest)
      throw error("cannot read this program's kernels: " + problem);
  }
  return *bundle.manifest;
}

Runtime::Session &Runtime::enter() {
  if (!session) {
    std::vector<const bundler::Manifest *> programs;
    for (Bundle &bundle : bundles)
      programs.push_back(&manifestOf(bundle));
    session.emplace(selectDevice(programs), report);
    report.device = session->selection.device->name();
    report.model = session->selection.device->model();
    session->selection.device->enter();
    if (!report.device.starts_with("cpu"))
      std::atexit([] { get().retire(); });
  }
  if (!session->isRetired)
    session->selection.device->enter();
  return *session;
}

/// A vendor's library shuts down at exit, before the destructors of globals that are older than the
/// first launch. This runs just before that, and leaves the rest to the CPU.
void Runtime::retire() {
  const std::lock_guard lock(mutex);
  try {
    session->selection.device->enter();
    session->selection.device->synchronize();
    session->residency.retire();
  } catch (const error &) {
    // Whatever still needs the device gets the same error, and can report it.
    return;
  }
  session->isRetired = true;
  earlyLaunch = nullptr;
  for (Bundle &bundle : bundles)
    bundle.program.reset();
}

void Runtime::load(Bundle &bundle) {
  bundle.device = session->selection.device.get();
  if (!session->isRetired) {
    try {
      if (!bundle.device->hasImage(*bundle.manifest))
        throw error(describeMissingImage(*bundle.device, *bundle.manifest));
      bundle.program = bundle.device->load(*bundle.manifest, *bundle.record);
      return;
    } catch (const error &problem) {
      if (session->selection.isRequired)
        throw;
      // A card that has faulted loads nothing, and that must not pass for an old driver.
      bundle.device->synchronize();
      if (!session->standIn)
        std::fprintf(stderr, "gpuc: running some kernels on the CPU: %s\n", problem.what());
    }
  }
  if (!session->standIn)
    session->standIn = makeCpuDevice(false);
  bundle.device = session->standIn.get();
  bundle.program = bundle.device->load(*bundle.manifest, *bundle.record);
}

/// A fault of a kernel that returned early surfaces in whichever call comes next.
std::string Runtime::describeEarlyLaunch() {
  const std::string *location = std::exchange(earlyLaunch, nullptr);
  try {
    if (location) {
      session->selection.device->enter();
      session->selection.device->synchronize();
    }
  } catch (const error &) {
    return " (the last launch that had returned early is at " + *location + ")";
  }
  return "";
}

void Runtime::launch(const bundler::KernelRecord &kernel, const void *closure, const range *axes,
                     void *result) {
  const std::lock_guard lock(mutex);
  Bundle &bundle = bundleOf(*kernel.bundle);
  const std::string &location = manifestOf(bundle).kernels[kernel.index];
  try {
    Launcher &launcher = enter().launcher;
    if (!bundle.program) {
      load(bundle);
      bundle.histories = std::vector<History>(bundle.program->descriptors->size());
    }
    Launch launch;
    launch.program = bundle.program.get();
    launch.kernel = kernel.index;
    launch.descriptor = &(*bundle.program->descriptors)[kernel.index];
    launch.result = result;
    std::array<bundler::Axis, 4> space;
    for (std::size_t d = 0; d < launch.descriptor->rank; ++d)
      space[d] = {axes[d].lo, axes[d].hi - axes[d].lo};
    launch.space = std::span(space).first(launch.descriptor->rank);

    const Outcome outcome =
        launcher.run(*bundle.device, launch, closure, kernel.bundle->countFunctions,
                     bundle.histories[kernel.index]);
    earlyLaunch = launcher.returnedEarly() ? &location : nullptr;
    deliver(outcome, *launch.descriptor);
  } catch (const error &failure) {
    throw error(blame(location, failure.what()) + describeEarlyLaunch(), failure.code());
  }
}

void Runtime::refuse(const bundler::KernelRecord &kernel, const char *cause) {
  const std::lock_guard lock(mutex);
  throw error(blame(manifestOf(bundleOf(*kernel.bundle)).kernels[kernel.index], cause));
}

void Runtime::synchronize() {
  const std::lock_guard lock(mutex);
  if (session && !session->isRetired)
    blamingEarlyLaunch([&] { enter().selection.device->synchronize(); });
  earlyLaunch = nullptr;
}

const char *Runtime::deviceName() {
  const std::lock_guard lock(mutex);
  enter();
  return report.device.c_str();
}

} // namespace gpuc::runtime
