// Opens the process's devices, and loads bundles on them.
#pragma once

#include "runtime/bundles.h"
#include "runtime/devices/selection.h"
#include "runtime/streams/card.h"

#include <deque>

namespace gpuc::runtime {

class Cards {
public:
  /// `beforeShutdown` runs at exit, just before the library of a card's vendor shuts down.
  Cards(Bundles &all, Profile *timing, void (*beforeShutdown)())
      : bundles(all), onExit(beforeShutdown), profile(timing) {}

  /// The first call of one of these three chooses the kind of device.
  int defaultNumber();
  int count();
  Card &open(int number);
  /// Returns the CPU, which runs the kernels that a GPU has no image for, and all at exit.
  Card &standIn();
  /// The bundle's manifest must have been read.
  const Module &moduleOf(Bundle &bundle, Card &card, Streams &streams);

  std::vector<Stream *> allStreams();
  [[nodiscard]] bool hasGpu() const { return isAnyGpu; }
  void beforeFork() GPUC_UNCHECKED_LOCKS;
  void afterFork(bool isChild) GPUC_UNCHECKED_LOCKS;

  /// This is held while a device is opened or a module loaded, which may `dlopen` or `fork`. So a
  /// library's constructors and destructors never ask for it.
  RecursiveMutex setup;

private:
  const Selection &selected() GPUC_REQUIRES(setup);
  Card &add(std::unique_ptr<Device> device) GPUC_REQUIRES(setup);
  Module load(const Bundle &bundle, Card &card, Streams &streams) GPUC_REQUIRES(setup);

  Bundles &bundles;
  void (*onExit)();
  Profile *profile GPUC_GUARDED_BY(setup);
  std::optional<Selection> selection GPUC_GUARDED_BY(setup);
  std::map<int, Card *> numbered GPUC_GUARDED_BY(setup);
  Card *host GPUC_GUARDED_BY(setup) = nullptr;
  bool hasWarnedOfHost GPUC_GUARDED_BY(setup) = false;
  Mutex mutex;
  std::deque<Card> cards GPUC_GUARDED_BY(mutex);
  std::atomic<bool> isAnyGpu = false;
};

} // namespace gpuc::runtime
