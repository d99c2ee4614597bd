// One host thread's side of the residency table: its streams, its automatic copies and its
// remainder, and what its host code does to data that may be on a device.
#pragma once

#include "abi/deferral.h"
#include "runtime/memory/automatic_copies.h"
#include "runtime/memory/remainder.h"

namespace gpuc::runtime {

/// Only its own thread uses it, or the thread that serves faults while that one waits.
class ThreadMemory {
public:
  ThreadMemory(Residency &table, FailureQueue &ofEndedThreads)
      : residency(table), streams(ofEndedThreads) {}

  Reservation lock(bool isAlone = false) { return residency.lock(streams, isAlone); }

  /// Comes after the start of a kernel that uses `range` of a copy. It needs the table's lock.
  void noteUse(const Copy &copy, Range range, bool writes);
  /// Comes after a launch. Within a zone, the host announces its accesses to what that has used.
  void noteLaunch(bool isInZone);

  /// Comes after a stream that works in place has held a launch back. The host must then announce
  /// its accesses, and the first that meets a held launch runs them all.
  void noteHeld(Stream &stream, std::span<const Touch> used);
  [[nodiscard]] bool holdsInPlace() const { return holder != nullptr; }
  void awaitHeld(Range range, bool writes);
  void runHeld();

  /// These bring data back. If a copy fails again and again, they drop all automatic copies and
  /// throw. An announced access may name far more than it uses.
  void touch(Range range, bool writes);
  void serveFault(std::uintptr_t address, bool writes);
  /// Lets a system call or a library read all of `range`, or write it.
  void lend(Range range, bool writes);
  /// The same, for code that may unmap the pages or change their protection.
  void dismiss(Range range);
  /// Brings back the remainder; or that and all automatic copies.
  void settle();
  void flush();

  /// Nothing will read what `range` holds, and the host may write it.
  void forget(Range range);
  /// The same, for memory that goes back to its allocator.
  void release(Range range);
  /// Makes a buffer zero if it was a spare, without a change to its copy's place or to the guard.
  bool clearSpare(Range range);

  Residency &residency;
  Streams streams;
  AutomaticCopies automatic{residency, streams};
  Remainder remainder{residency, streams};
  /// This is the thread's own variable.
  abi::DeferredWindow *window = nullptr;
  /// True if the last launch came from code without marks, which leaves its zone only by a flush.
  bool isUnmarked = false;
  /// No two threads in the life of the process have the same number.
  std::uint64_t number = 0;

private:
  template <class Call> void fetchOrDrop(Call call);
  void serve(Range access, bool writes);

  /// This holds all that the thread's launches have used since it last flushed.
  Range hull;
  std::size_t touches = 0;
  Stream *holder = nullptr;
  /// This holds all that its launches touch.
  Range heldHull;
};

/// Other threads' launches may be what fills the device, so `call` gets a second try without them.
template <class Call> auto retryingAlone(Call call) {
  try {
    return call(false);
  } catch (const OutOfMemory &) {
    return call(true);
  }
}

} // namespace gpuc::runtime
