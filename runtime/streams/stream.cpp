#include "runtime/streams/stream.h"

#include "runtime/streams/outcome.h"

#include <utility>

namespace gpuc::runtime {

void attachProfile(Kernel &kernel, Profile *profile, const std::string &hostReason) {
  if (!profile)
    return;
  kernel.profile = &profile->kernel(kernel.location, hostReason);
  kernel.captures.clear();
  for (const abi::Object &object : kernel.descriptor->objects)
    kernel.captures.push_back(
        &profile->capture(*kernel.profile, object.name.empty() ? "captures" : object.name));
}

void TicketLock::lock() {
  const unsigned mine = next++;
  for (unsigned now = serving; now != mine; now = serving)
    serving.wait(now);
}

void TicketLock::unlock() {
  if (++serving != next)
    serving.notify_all();
}

/// A fault of a kernel that has returned early surfaces in whichever call comes next.
void Stream::rethrowWithEarlyLaunch(const error &cause) {
  if (const Kernel *kernel = std::exchange(earlyLaunch, nullptr)) {
    try {
      device->synchronize();
      noteIdle();
    } catch (const error &) {
      const std::string hint = " (the last launch that had returned early is at ";
      throw error(cause.what() + hint + kernel->location + ")", cause.code());
    }
  }
  throw;
}

void Stream::noteIdle() {
  earlyLaunch = nullptr;
  if (mayFail.load(std::memory_order_relaxed)) {
    if (const std::optional<LateFailure> late = device->takeFailure()) {
      const auto &kernel = *reinterpret_cast<const Kernel *>(late->tag);
      try {
        deliver(late->outcome, *kernel.descriptor);
      } catch (const error &cause) {
        if (kernel.endsProgram)
          endAtKernel(kernel.location, cause);
        const std::string text = cause.what() + std::string(" (its launch had returned early)");
        failures.add(source, atKernel(kernel.location, error(text, cause.code())));
      }
    }
    mayFail = false;
  }
  if (stopwatch)
    stopwatch->read(*device);
  idle.store(true, std::memory_order_release);
}

/// `call` adds `work` to the queue. It waits for all of the queue, unless the work is an upload or
/// the kernel `early`.
template <class Call> void Stream::submit(const Work &work, const Kernel *early, Call call) {
  use([&](Device &entered) GPUC_UNCHECKED_LOCKS {
    idle.store(false, std::memory_order_release);
    if (stopwatch)
      stopwatch->start(entered);
    call(entered);
    if (stopwatch)
      stopwatch->stop(entered, work);
    if (early)
      earlyLaunch = early;
    else if (!work.isUpload)
      noteIdle();
  });
}

Outcome Stream::run(const Launch &launch, const Kernel &kernel, std::size_t bytes, bool failsLate) {
  const bool isGeneral = launch.variant != abi::Variant::Fast;
  const bool returnsEarly = failsLate || (isGpu && !launch.answers() && !launch.result);
  Outcome outcome;
  submit({.kernel = kernel.profile, .isGeneral = isGeneral, .bytes = bytes},
         returnsEarly ? &kernel : nullptr, [&](Device &entered) {
           if (!failsLate)
             return void(outcome = entered.run(launch));
           mayFail.store(true, std::memory_order_release);
           entered.start(launch, reinterpret_cast<std::uintptr_t>(&kernel));
         });
  return outcome;
}

void Stream::upload(void *to, Range host, const void *from, Cause cause) {
  submit({.cause = cause, .isUpload = true, .host = host, .bytes = host.size()}, nullptr,
         [&](Device &entered) { entered.upload(to, from, host.size()); });
}

void Stream::download(void *to, Range host, const void *from, Cause cause) {
  submit({.cause = cause, .host = host, .bytes = host.size()}, nullptr,
         [&](Device &entered) { entered.download(to, from, host.size()); });
}

void Stream::clear(void *to, std::size_t bytes) {
  use([&](Device &entered) {
    idle.store(false, std::memory_order_release);
    entered.clear(to, bytes);
  });
}

void Stream::noteForeignWork() {
  const Lock lock(mutex);
  idle = false;
}

void Stream::wait() {
  if (!isIdle())
    use([&](Device &entered) GPUC_UNCHECKED_LOCKS {
      entered.synchronize();
      noteIdle();
    });
}

void Stream::waitQuietly() {
  if (isIdle())
    return;
  const Lock lock(mutex);
  const bool isUnreported = earlyLaunch != nullptr;
  try {
    try {
      device->enter();
      device->synchronize();
      noteIdle();
    } catch (const error &cause) {
      rethrowWithEarlyLaunch(cause);
    }
  } catch (const error &fault) {
    if (isUnreported)
      failures.add(source, fault);
    // The kernels may be unloaded after this.
    if (!idle)
      mayFail = false;
  }
}

void Stream::resetInChild() {
  std::construct_at(&mutex);
  stopwatch.reset();
  earlyLaunch = nullptr;
  idle = true;
  mayFail = false;
}

} // namespace gpuc::runtime
