// What the back ends must know about `fork`, which keeps a process's memory but not its threads.
#pragma once

#include <atomic>
#include <memory>

namespace gpuc::runtime {

/// One more in the child of a `fork` than in its parent, from the first call on.
unsigned forkCount();

/// A `T` that is made at first use and never destroyed. The child of a `fork` gets a new one, since
/// its parent's may have threads, or locks that are held.
template <class T> class PerProcess {
public:
  /// Threads that come first together each make a `T`, and all but one are destroyed unused.
  template <class... Argument> T &get(const Argument &...arguments) {
    const unsigned forks = forkCount();
    Entry *found = current.load(std::memory_order_acquire);
    if (found && found->forks == forks)
      return found->value;
    std::unique_ptr<Entry> made(new Entry{forks, found, T(arguments...)});
    return current.compare_exchange_strong(found, made.get()) ? made.release()->value
                                                              : found->value;
  }

private:
  struct Entry {
    unsigned forks;
    /// Stays reachable, so that no leak checker reports it.
    Entry *parents;
    T value;
  };
  std::atomic<Entry *> current = nullptr;
};

} // namespace gpuc::runtime
