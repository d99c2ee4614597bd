// What the runtime keeps for each host thread. When the thread ends, the next new one gets it, with
// its streams and with what it has learnt of kernels.
#pragma once

#include "runtime/launch/launcher.h"

namespace gpuc::runtime {

/// The failures that threads have left unthrown at their ends. The next call that waits throws one.
class Orphans {
public:
  void add(const error &failure);
  std::optional<error> take();

  /// It is public for the sake of `fork`.
  std::mutex mutex;

private:
  std::list<error> failures;
  std::atomic<bool> hasAny = false;
};

/// A source file's kernels, ready to run on one card.
struct Module {
  /// The CPU, if it stands in for the card that was asked for.
  Card *card = nullptr;
  std::unique_ptr<Program> program;
  std::vector<Kernel> kernels;
};

struct HostThread {
  /// What the thread knows of one bundle on one card.
  struct Binding {
    /// The bundle's number; 0 for none.
    std::uint64_t bundle = 0;
    const Module *module = nullptr;
    Stream *stream = nullptr;
    /// For each of the module's kernels.
    std::vector<History> histories;
  };

  HostThread(Residency &table, Orphans &shared) : residency(table), orphans(shared) {}

  /// Throws the failure of a launch that had returned early, if a wait has found one.
  void throwFailure();
  /// Waits for `unanswered`, and throws its failure.
  void endChain();
  /// The failure of `unanswered`, unless the kernel can run behind it without harm.
  std::optional<error> failureBefore(const Stream &stream, const abi::Descriptor &kernel);

  Residency &residency;
  Orphans &orphans;
  /// No two threads in the life of the process have the same.
  std::uint64_t number = 0;
  /// Null until the thread first needs a device.
  Card *card = nullptr;
  int deviceNumber = 0;
  /// See `__gpuc_begin_chain`.
  bool isChained = false;
  /// Where a launch of the chain has returned without knowing whether it fails.
  Stream *unanswered = nullptr;
  Streams streams;
  Deferred deferred{residency, streams};
  Launcher launcher{residency, streams, deferred};
  /// By the card's index, and then by the bundle's slot.
  std::vector<std::vector<Binding>> bindings;
};

/// No exception leaves the runtime with data deferred.
template <class Call> void flushingOnFailure(HostThread &thread, Call call) {
  try {
    call();
  } catch (const error &failure) {
    try {
      thread.deferred.flush();
    } catch (const error &loss) {
      throw error(failure.what() + ("; and " + std::string(loss.what())), failure.code());
    }
    throw;
  } catch (...) {
    thread.deferred.flush();
    throw;
  }
}

/// Other threads' launches may be what fills the device, so `call` gets a second try without them.
template <class Call> auto retryingAlone(Call call) {
  try {
    return call(false);
  } catch (const OutOfMemory &) {
    return call(true);
  }
}

} // namespace gpuc::runtime
