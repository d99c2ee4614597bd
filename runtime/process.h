// The state of the process, and the beginnings and ends of it and of its threads.
#pragma once

#include "runtime/cards.h"
#include "runtime/launch/launcher.h"

#include <pthread.h>

namespace gpuc::runtime {

/// What one thread knows of one kernel's launches from one offer's place in the source.
struct Site {
  /// These are the kernel's record, and the file and the line.
  using Key = std::tuple<const void *, const void *, int>;

  /// This is the number of the bundle, since another may get the same address.
  std::uint64_t bundle = 0;
  /// Messages and reports call its launches by this.
  std::string name = {};
  std::uint64_t valueBytes = 0;
  bool hasSideEffects = false;
  /// These tell of the last refusal. So many launches are still to be declined for it.
  std::string refusal = {};
  bool needsOneThread = false;
  std::uint64_t skips = 0;
  /// So many launches in a row have been refused.
  unsigned refusals = 0;
  /// So many in a row have been mostly checks.
  unsigned slightLaunches = 0;
  /// True if a launch has had `Terms::restsOnPromise`.
  bool hasPromised = false;
  bool wasOnDevice = false;
  Foresight foresight = {};
  /// The last launch has run in place on this card, if on any.
  const Card *inPlace = nullptr;
  /// The key is the kernel as one card has loaded it.
  std::map<const Kernel *, Kernel> kernels = {};
};

/// What the runtime keeps for each host thread. When the thread ends, the next new one gets it,
/// with its streams and with what it has learnt of kernels.
struct HostThread {
  /// What the thread knows of one bundle on one card.
  struct Binding {
    /// This is the bundle's number, or 0 for none.
    std::uint64_t bundle = 0;
    const Module *module = nullptr;
    Stream *stream = nullptr;
    std::vector<KernelCaches> kernels;
  };

  HostThread(Residency &table, FailureQueue &ofEndedThreads) : memory(table, ofEndedThreads) {}

  ThreadMemory memory;
  Launcher launcher{memory};
  /// This is null until the thread first needs a device.
  Card *card = nullptr;
  int deviceNumber = 0;
  /// The indices are the card's, and then the bundle's slot.
  std::vector<std::vector<Binding>> bindings;

  /// These are kernels under the names of algorithms' calls. The key is the bundle's number, the
  /// kernel as one card has loaded it, and the call's file and line.
  std::map<std::tuple<std::uint64_t, const Kernel *, const char *, int>, Kernel> renamed;

  /// These serve offers. The card is null until one runs on the host.
  std::map<Site::Key, Site> sites;
  Chooser chooser;
  Card *hostCard = nullptr;
};

inline constinit thread_local HostThread *currentThread = nullptr;

/// It is never destroyed, so that a global's destructor can still launch.
class Process {
public:
  static Process &get();
  static HostThread &thread() { return currentThread ? *currentThread : get().adoptThread(); }
  /// At the very end of the process, if this copy of the runtime was used: writes the report, and
  /// tells of a failure that nothing has thrown.
  static void finish();

  /// It is the same for all of the calling thread's life.
  static abi::DeferredWindow &ownWindow();

  /// Returns the card that runs the thread's kernels.
  Card &cardOf(HostThread &thread);
  void setDevice(HostThread &thread, int number);
  void load(abi::BundleRecord &record);
  void recordAllocations();
  [[nodiscard]] Profile *profileOrNull() const { return isForked ? nullptr : profile.get(); }
  void unload(abi::BundleRecord &record);

private:
  Process();
  HostThread &adoptThread();
  void endThread(HostThread &thread);
  void retire();
  void beforeFork() GPUC_UNCHECKED_LOCKS;
  void afterFork(bool isChild) GPUC_UNCHECKED_LOCKS;

  /// The child of a `fork` keeps the profile, since its kernels point into it, but reports nothing.
  const std::unique_ptr<Profile> profile = Profile::ifWanted();
  bool isForked = false;
  Residency residency;
  FailureQueue ofEndedThreads;
  std::atomic<bool> isExiting = false;

  pthread_key_t threadKey{};
  Mutex mutex;
  std::deque<HostThread> threads GPUC_GUARDED_BY(mutex);
  std::vector<HostThread *> idleThreads GPUC_GUARDED_BY(mutex);
  std::uint64_t threadCount GPUC_GUARDED_BY(mutex) = 0;
  /// This keeps all other operations out during a `fork`.
  std::unique_ptr<Reservation> forking;

public:
  Bundles bundles;
  Cards cards{bundles, profile.get(), [] { get().retire(); }};
};

} // namespace gpuc::runtime
