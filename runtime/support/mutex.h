// Locks that Clang's thread-safety analysis (-Wthread-safety) can follow. It does not know those of
// libstdc++. docs/architecture.md gives the order in which the runtime takes its locks.
#pragma once

#include <mutex>

#ifdef __clang__
#define GPUC_LOCK_RULE(...) __attribute__((__VA_ARGS__))
#else
#define GPUC_LOCK_RULE(...)
#endif

#define GPUC_GUARDED_BY(lock) GPUC_LOCK_RULE(guarded_by(lock))
#define GPUC_REQUIRES(lock) GPUC_LOCK_RULE(requires_capability(lock))
#define GPUC_ACQUIRES(...) GPUC_LOCK_RULE(acquire_capability(__VA_ARGS__))
#define GPUC_RELEASES(...) GPUC_LOCK_RULE(release_capability(__VA_ARGS__))
/// Exempts a function that holds locks across calls, as the handlers of `fork` do.
#define GPUC_UNCHECKED_LOCKS GPUC_LOCK_RULE(no_thread_safety_analysis)

namespace gpuc::runtime {

template <class Plain> class GPUC_LOCK_RULE(capability("mutex")) Annotated : Plain {
public:
  void lock() GPUC_ACQUIRES() GPUC_UNCHECKED_LOCKS { Plain::lock(); }
  void unlock() GPUC_RELEASES() GPUC_UNCHECKED_LOCKS { Plain::unlock(); }
  bool tryLock() GPUC_LOCK_RULE(try_acquire_capability(true)) { return Plain::try_lock(); }
};

using Mutex = Annotated<std::mutex>;
using RecursiveMutex = Annotated<std::recursive_mutex>;

template <class Lockable> class GPUC_LOCK_RULE(scoped_lockable) Lock {
public:
  explicit Lock(Lockable &mutex) GPUC_ACQUIRES(mutex) : held(mutex) { mutex.lock(); }
  Lock(Lockable &mutex, std::adopt_lock_t) GPUC_REQUIRES(mutex) : held(mutex) {}
  ~Lock() GPUC_RELEASES() { held.unlock(); }
  Lock(const Lock &) = delete;
  Lock &operator=(const Lock &) = delete;

private:
  Lockable &held;
};

} // namespace gpuc::runtime
