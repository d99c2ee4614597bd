// One host thread's queue of work on one card. Only that thread adds to it; others wait for it.
#pragma once

#include "abi/replay.h"
#include "runtime/profile/scope.h"
#include "runtime/profile/stopwatch.h"
#include "runtime/streams/failure_queue.h"
#include "runtime/streams/hold_timer.h"
#include "runtime/streams/sequence.h"

#include <unordered_map>

namespace gpuc::runtime {

class Card;

/// A kernel as it is loaded on one card. It lasts until its library is unloaded.
struct Kernel {
  std::string location;
  const abi::Descriptor *descriptor = nullptr;
  /// These two are set only if time is measured. Each object has a capture.
  KernelProfile *profile = nullptr;
  std::vector<CaptureProfile *> captures;
  /// The host must not go on past the launch of a kernel that may call `exit`.
  bool mayExit = std::ranges::any_of(descriptor->sites, &abi::Site::exits);
  /// True for the copy that serves one offer's place. Its failure ends the program.
  bool endsProgram = false;
  /// This is set only on a card that works in place.
  const abi::Replay *replay = nullptr;
};

/// Gives a kernel its rows in the profile, if there is one. With a reason, it is among the
/// report's `hostCalls`.
void attachProfile(Kernel &kernel, Profile *profile, const std::string &hostReason);

/// Serves threads in the order of arrival, so that one which launches in a loop starves no other.
class TicketLock {
public:
  void lock();
  void unlock();

private:
  std::atomic<unsigned> next = 0;
  std::atomic<unsigned> serving = 0;
};

class Stream {
public:
  /// The failures of kernels that have returned early go to `queue`, as those of `cardIndex`.
  Stream(Card &owner, int cardIndex, std::unique_ptr<Device> own, std::unique_ptr<Stopwatch> timing,
         FailureQueue &queue)
      : card(owner), source(cardIndex), isGpu(own->isGpu()), failures(queue),
        device(std::move(own)), stopwatch(std::move(timing)) {}

  /// Calls `call` with the device, for what adds no work to the queue. Like all that follows, it
  /// first starts the launches that are held.
  template <class Call> auto use(Call call) {
    const Lock lock(mutex);
    try {
      enter();
      return call(*device);
    } catch (const error &cause) {
      rethrowWithEarlyLaunch(cause);
    }
  }

  /// With `failsLate`, this does not wait for a kernel that can fail. `bytes` is the size of the
  /// footprint, for the profile.
  Outcome run(const Launch &launch, const Kernel &kernel, std::size_t bytes, bool failsLate);
  /// Does what `run` does for a launch that nobody waits for, but holds it back for the next ones.
  /// Returns false if it must not, or if that has mostly been in vain. Unless `objects` is null, it
  /// has the last word on the first launch that is held.
  bool hold(const Launch &launch, const Kernel &kernel, std::size_t bytes,
            std::span<const Touch> touches, bool (*objects)());
  void startHeld();
  /// This is as `Sequence::meets`.
  bool holdsUseOf(Range range, bool writes);

  /// Returns the vendor's handle. Native code may then wait through that, so nothing is held again.
  void *lendHandle();

  /// `host` is where the bytes belong, even if they pass through another place.
  void upload(void *to, Range host, const void *from, Cause cause);
  void download(void *to, Range host, const void *from, Cause cause);
  void clear(void *to, std::size_t bytes);
  /// Notes that native code may have added to the queue.
  void noteForeignWork();

  void wait();
  /// Waits too, but leaves a fault of the device to `takeFailure`.
  void waitQuietly();
  /// Waits only if a kernel that can fail has returned early.
  void waitForFailures() {
    if (mayFail.load(std::memory_order_acquire))
      wait();
  }
  /// Returns the failure of a kernel that has returned early, once a wait has found it.
  std::optional<error> takeFailure() { return failures.take(source); }
  [[nodiscard]] bool isIdle() const { return idle.load(std::memory_order_acquire); }

  void setScope(std::shared_ptr<const Scope> innermost);

  /// After a `fork`, the work in the queue is the parent's.
  void resetInChild() GPUC_UNCHECKED_LOCKS;

  Card &card;

private:
  void enter() GPUC_REQUIRES(mutex);
  bool isWorthATry(const Kernel &kernel) GPUC_REQUIRES(mutex);
  void start(const Sequence::Plan &plan) GPUC_REQUIRES(mutex);
  void noteRefusal(const Kernel &kernel, Sequence::Refusal refusal) GPUC_REQUIRES(mutex);
  [[nodiscard]] ScopeProfile *scopeRow() const GPUC_REQUIRES(mutex) {
    return scope ? scope->row : nullptr;
  }
  template <class Call> void submit(Work work, const Kernel *early, Call call);
  [[noreturn]] void rethrowWithEarlyLaunch(const error &cause) GPUC_REQUIRES(mutex);
  void noteIdle() GPUC_REQUIRES(mutex);

  const FailureQueue::Source source;
  const bool isGpu;
  FailureQueue &failures;
  Annotated<TicketLock> mutex;
  std::unique_ptr<Device> device GPUC_GUARDED_BY(mutex);
  std::unique_ptr<Stopwatch> stopwatch GPUC_GUARDED_BY(mutex);
  std::shared_ptr<const Scope> scope GPUC_GUARDED_BY(mutex);
  /// This is the last kernel that nothing has waited for.
  const Kernel *earlyLaunch GPUC_GUARDED_BY(mutex) = nullptr;
  Sequence held GPUC_GUARDED_BY(mutex){isGpu};
  /// So many launches in a row of each kernel, by its tag, have run alone.
  std::unordered_map<std::uintptr_t, unsigned> loneLaunches GPUC_GUARDED_BY(mutex);
  HoldTimer timer{[this] { startHeld(); }};
  /// Held launches have counted as done, so after a failure to start them every call is an error.
  std::optional<error> lostWork GPUC_GUARDED_BY(mutex);
  bool mayHold GPUC_GUARDED_BY(mutex) = true;
  /// The first launch that may fail late needs memory, and only its own call can make room for
  /// that.
  bool canFailLate GPUC_GUARDED_BY(mutex) = false;
  std::atomic<bool> idle = true;
  std::atomic<bool> mayFail = false;
};

} // namespace gpuc::runtime
