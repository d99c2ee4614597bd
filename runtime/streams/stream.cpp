#include "runtime/streams/stream.h"

#include "runtime/streams/card.h"
#include "runtime/streams/outcome.h"

#include <utility>

namespace gpuc::runtime {

error blame(const std::string &location, const error &failure) {
  return error("kernel at " + location + ": " + failure.what(), failure.code());
}

void Stream::Turn::lock() {
  const unsigned mine = next++;
  for (unsigned now = serving; now != mine; now = serving)
    serving.wait(now);
}

void Stream::Turn::unlock() {
  if (++serving != next)
    serving.notify_all();
}

/// A fault of a kernel that returned early surfaces in whichever call comes next.
void Stream::blameEarlyLaunch(const error &cause) {
  const Kernel *kernel = std::exchange(earlyLaunch, nullptr);
  if (!kernel)
    return;
  try {
    device->synchronize();
    noteIdle();
  } catch (const error &) {
    throw error(cause.what() +
                    (" (the last launch that had returned early is at " + kernel->location + ")"),
                cause.code());
  }
}

void Stream::keep(const error &late) {
  if (!failure)
    failure = late;
  hasFailure = true;
}

void Stream::noteIdle() {
  earlyLaunch = nullptr;
  if (mayFail.load(std::memory_order_relaxed)) {
    if (const std::optional<LateFailure> late = device->takeFailure()) {
      const auto &kernel = *reinterpret_cast<const Kernel *>(late->tag);
      try {
        deliver(late->outcome, *kernel.descriptor);
      } catch (const error &cause) {
        keep(blame(
            kernel.location,
            error(cause.what() + std::string(" (its launch had returned early)"), cause.code())));
      }
    }
    mayFail = false;
  }
  if (stopwatch)
    stopwatch->read(*device);
  idle.store(true, std::memory_order_release);
}

template <class Call> void Stream::timed(const Work &work, Call call) {
  idle.store(false, std::memory_order_release);
  if (stopwatch)
    stopwatch->start(*device);
  call();
  if (stopwatch)
    stopwatch->stop(*device, work);
}

void Stream::run(const Launch &launch, const Kernel &kernel, std::size_t bytes, bool failsLate,
                 Outcome &outcome) {
  use([&](Device &) {
    timed({.kernel = kernel.profile,
           .isGeneral = launch.variant != abi::Variant::Fast,
           .bytes = bytes},
          [&] {
            if (!failsLate) {
              Outcome left = device->run(launch);
              if (!card.isGpu || launch.answers())
                outcome = std::move(left);
              return;
            }
            mayFail.store(true, std::memory_order_release);
            device->start(launch, reinterpret_cast<std::uintptr_t>(&kernel));
          });
    if (failsLate || (card.isGpu && !launch.answers() && !launch.result))
      earlyLaunch = &kernel;
    else
      noteIdle();
  });
}

void Stream::upload(void *to, Range host, const void *from, Cause cause) {
  use([&](Device &) {
    timed({.cause = cause, .isUpload = true, .host = host, .bytes = host.size()},
          [&] { device->upload(to, from, host.size()); });
  });
}

void Stream::download(Range host, const void *from, Cause cause) {
  use([&](Device &) {
    timed({.cause = cause, .host = host, .bytes = host.size()},
          [&] { device->download(host.data(), from, host.size()); });
    noteIdle();
  });
}

void Stream::noteForeignWork() {
  const std::lock_guard lock(turn);
  idle = false;
}

void Stream::wait() {
  if (isIdle())
    return;
  use([&](Device &) {
    device->synchronize();
    noteIdle();
  });
}

void Stream::waitQuietly() {
  if (isIdle())
    return;
  const std::lock_guard lock(turn);
  const bool isUnreported = earlyLaunch != nullptr;
  try {
    entered([&](Device &) {
      device->synchronize();
      noteIdle();
    });
  } catch (const error &fault) {
    if (isUnreported)
      keep(fault);
    // The kernels may be unloaded after this.
    if (!idle)
      mayFail = false;
  }
}

void Stream::waitForFailures() {
  if (mayFail.load(std::memory_order_acquire))
    wait();
}

std::optional<error> Stream::takeFailure() {
  if (!hasFailure.load(std::memory_order_acquire))
    return std::nullopt;
  const std::lock_guard lock(turn);
  hasFailure = false;
  return std::exchange(failure, std::nullopt);
}

void Stream::forked() {
  turn.reset();
  stopwatch.reset();
  earlyLaunch = nullptr;
  idle = true;
  mayFail = false;
  hasFailure = false;
}

} // namespace gpuc::runtime
