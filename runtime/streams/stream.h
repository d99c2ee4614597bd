// One host thread's queue of work on one card. Only that thread adds to it; others wait for it.
#pragma once

#include "runtime/profile/stopwatch.h"

#include <gpuc/error.hpp>

#include <atomic>
#include <mutex>

namespace gpuc::runtime {

class Card;

/// A kernel as it is loaded on one card. It lasts until its library is unloaded.
struct Kernel {
  std::string location;
  const abi::Descriptor *descriptor = nullptr;
  /// Null and empty unless time is measured. The captures are by object.
  KernelProfile *profile = nullptr;
  std::vector<CaptureProfile *> captures;

  [[nodiscard]] CaptureProfile *capture(std::uint32_t object) const {
    return profile ? captures[object] : nullptr;
  }
};

/// `failure`, with the place of the kernel that it belongs to.
error blame(const std::string &location, const error &failure);

class Stream {
public:
  Stream(Card &owner, std::unique_ptr<Device> own, std::unique_ptr<Stopwatch> timing)
      : card(owner), device(std::move(own)), stopwatch(std::move(timing)) {}

  /// Calls `call` with the device, for what adds no work to the queue.
  template <class Call> auto use(Call call) {
    const std::lock_guard lock(turn);
    return entered(call);
  }

  /// `bytes` is the size of the footprint. With `failsLate`, it does not wait for a kernel that can
  /// fail.
  void run(const Launch &launch, const Kernel &kernel, std::size_t bytes, bool failsLate,
           Outcome &outcome);
  void upload(void *to, Range host, const void *from, Cause cause);
  void download(Range host, const void *from, Cause cause);
  /// Native code may have added to the queue.
  void noteForeignWork();

  void wait();
  /// The same, but a fault of the device is kept for `takeFailure`.
  void waitQuietly();
  /// Waits only if a kernel that can fail has returned early.
  void waitForFailures();
  /// The failure of a kernel that has returned early, once a wait has found it.
  std::optional<error> takeFailure();
  [[nodiscard]] bool isIdle() const { return idle.load(std::memory_order_acquire); }

  /// In the child of a `fork`, where the queue is the parent's business.
  void forked();

  Card &card;

private:
  /// First come, first served: a thread that launches in a loop must not starve one that waits.
  class Turn {
  public:
    void lock();
    void unlock();
    void reset() { serving = next.load(); }

  private:
    std::atomic<unsigned> next = 0;
    std::atomic<unsigned> serving = 0;
  };

  template <class Call> auto entered(Call call) {
    try {
      device->enter();
      return call(*device);
    } catch (const error &cause) {
      blameEarlyLaunch(cause);
      throw;
    }
  }
  template <class Call> void timed(const Work &work, Call call);
  void blameEarlyLaunch(const error &cause);
  void noteIdle();
  void keep(const error &late);

  std::unique_ptr<Device> device;
  std::unique_ptr<Stopwatch> stopwatch;
  Turn turn;
  /// The last kernel that nothing has waited for.
  const Kernel *earlyLaunch = nullptr;
  std::optional<error> failure;
  /// These are read without the turn.
  std::atomic<bool> idle = true;
  std::atomic<bool> mayFail = false;
  std::atomic<bool> hasFailure = false;
};

} // namespace gpuc::runtime
