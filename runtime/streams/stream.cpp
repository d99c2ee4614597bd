#include "runtime/streams/stream.h"

#include "runtime/profile/profiler_range.h"
#include "runtime/streams/outcome.h"
#include "runtime/support/insist.h"

#include <utility>
#include <xmmintrin.h>

namespace gpuc::runtime {

namespace {

std::uintptr_t tagOf(const Kernel &kernel) { return reinterpret_cast<std::uintptr_t>(&kernel); }
const Kernel &kernelOf(std::uintptr_t tag) { return *reinterpret_cast<const Kernel *>(tag); }

Work workOf(const Step &step) {
  return {.kernel = kernelOf(step.tag).profile,
          .isGeneral = step.launch.variant != abi::Variant::Fast,
          .bytes = step.bytes,
          .scope = step.scope};
}

void noteFusion(Stopwatch &stopwatch, const Sequence::Plan &plan) {
  for (const Strand &strand : plan.strands) {
    const auto placeOf = [&](std::size_t k) {
      return kernelOf(plan.together[strand.steps[k]].tag).location;
    };
    if (strand.steps.size() == 1)
      stopwatch.profile.countFusion(placeOf(0), "runs beside other launches");
    for (std::size_t k = 1; k < strand.steps.size(); ++k)
      stopwatch.profile.countFusion(placeOf(k), "fused with " + placeOf(k - 1));
  }
}

} // namespace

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
      const Kernel &kernel = kernelOf(late->tag);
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
template <class Call> void Stream::submit(Work work, const Kernel *early, Call call) {
  use([&](Device &entered) GPUC_UNCHECKED_LOCKS {
    idle.store(false, std::memory_order_release);
    work.scope = scopeRow();
    if (stopwatch)
      stopwatch->start(entered);
    call(entered);
    if (stopwatch)
      stopwatch->stop(entered, std::span(&work, 1));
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
         returnsEarly ? &kernel : nullptr, [&](Device &entered) GPUC_UNCHECKED_LOCKS {
           if (!failsLate)
             return void(outcome = entered.run(launch));
           mayFail.store(true, std::memory_order_release);
           entered.start({launch, tagOf(kernel), _mm_getcsr()});
           canFailLate = true;
         });
  return outcome;
}

void Stream::start(const Sequence::Plan &plan) {
  const BorrowedScopes within(scope.get());
  const auto timed = [&](std::span<const Step> steps, auto call) GPUC_UNCHECKED_LOCKS {
    const ProfilerRange named(steps.size() == 1 ? kernelOf(steps.front().tag).location.c_str()
                                                : "fused launches");
    if (stopwatch)
      insist([&]() GPUC_UNCHECKED_LOCKS { stopwatch->start(*device); });
    insist(call);
    if (!stopwatch)
      return;
    std::vector<Work> works(steps.size());
    std::ranges::transform(steps, works.begin(), workOf);
    stopwatch->stop(*device, works);
  };
  Device &own = *device;
  for (const Step &step : plan.alone) {
    timed(std::span(&step, 1), [&] { own.start(step); });
    ++loneLaunches[step.tag];
  }
  if (plan.together.empty())
    return;
  timed(plan.together, [&] { own.startTogether(plan.together, plan.strands); });
  for (const Step &step : plan.together)
    loneLaunches[step.tag] = 0;
  if (stopwatch)
    noteFusion(*stopwatch, plan);
}

void Stream::enter() {
  device->enter();
  if (lostWork)
    throw error(*lostWork);
  if (held.isEmpty())
    return;
  timer.cancel();
  try {
    start(held.take());
  } catch (const error &cause) {
    lostWork = error("launches that had returned could not start: " + std::string(cause.what()));
    throw error(*lostWork);
  }
}

void Stream::noteRefusal(const Kernel &kernel, Sequence::Refusal refusal) {
  if (stopwatch && refusal.tag != 0)
    stopwatch->profile.countFusion(kernel.location,
                                   "not fused with " + kernelOf(refusal.tag).location +
                                       ", since different items of the two may meet in '" +
                                       kernel.descriptor->objects[refusal.object].name + "'");
}

/// A kernel that has mostly run alone is tried only now and then.
bool Stream::isWorthATry(const Kernel &kernel) {
  constexpr unsigned patience = 32;
  unsigned &inVain = loneLaunches[tagOf(kernel)];
  if (inVain < patience || inVain % patience == 0)
    return true;
  ++inVain;
  return false;
}

bool Stream::hold(const Launch &launch, const Kernel &kernel, std::size_t bytes,
                  std::span<const Touch> touches, bool (*objects)()) {
  const Lock lock(mutex);
  if (!mayHold || lostWork || (isGpu && launch.answers() && !canFailLate) ||
      (held.isEmpty() && (!isWorthATry(kernel) || (objects && objects()))))
    return false;
  const Step step{launch, tagOf(kernel), _mm_getcsr(), bytes, scopeRow()};
  if (const std::optional<Sequence::Refusal> refusal = held.add(step, touches)) {
    noteRefusal(kernel, *refusal);
    enter();
    if (!isWorthATry(kernel))
      return false;
    held.add(step, touches);
  }
  idle.store(false, std::memory_order_release);
  if (launch.answers())
    mayFail.store(true, std::memory_order_release);
  if (isGpu) {
    earlyLaunch = &kernel;
    timer.set();
  }
  return true;
}

void Stream::startHeld() {
  const Lock lock(mutex);
  try {
    if (!held.isEmpty())
      enter();
  } catch (const error &) { // NOLINT(bugprone-empty-catch): the next call that can throw meets it.
  }
}

bool Stream::holdsUseOf(Range range, bool writes) {
  const Lock lock(mutex);
  return held.meets(range, writes);
}

void *Stream::lendHandle() {
  return use([&](Device &entered) GPUC_UNCHECKED_LOCKS {
    mayHold = !isGpu;
    return entered.nativeStream();
  });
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
      enter();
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

void Stream::setScope(std::shared_ptr<const Scope> innermost) {
  const Lock lock(mutex);
  scope = std::move(innermost);
}

void Stream::resetInChild() {
  std::construct_at(&mutex);
  stopwatch.reset();
  std::construct_at(&held, isGpu);
  std::construct_at(&loneLaunches);
  mayHold = !isGpu;
  earlyLaunch = nullptr;
  idle = true;
  mayFail = false;
}

} // namespace gpuc::runtime
