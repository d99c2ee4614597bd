// One copy of the runtime, as the other copies in the process call it.
#pragma once

#include "abi/allocations.h"
#include "abi/deferral.h"
#include "abi/replay.h"

#include <gpuc/detail/entry_points.hpp>
#include <gpuc/openmp/entry_points.hpp>

namespace gpuc::runtime {

/// The entry points, without their prefix. Libraries that different releases have linked meet here,
/// so a new member goes at the end, and its callers first look at `bytes`.
struct Functions {
  std::size_t bytes = sizeof(Functions);

  void (*add)(abi::BundleRecord *);
  void (*remove)(abi::BundleRecord *);
  decltype(&__gpuc_launch) launch;
  void (*refuse)(void *, const char *);
  decltype(&__gpuc_keep) keep;
  decltype(&__gpuc_release) release;
  decltype(&__gpuc_open) open;
  decltype(&__gpuc_close) close;
  /// These two do nothing.
  void (*checkHost)(const void *, std::size_t, int, const char *);
  const char **(*callSite)();
  decltype(&__gpuc_synchronize) synchronize;
  decltype(&__gpuc_device_name) deviceName;

  decltype(&__gpuc_launch_deferred) launchDeferred;
  decltype(&__gpuc_deferred_window) deferredWindow;
  decltype(&__gpuc_touch_or_throw) touch;
  decltype(&__gpuc_flush_or_throw) flush;
  void (*forget)(const void *, std::size_t);
  decltype(&__gpuc_claim) claim;
  void (*discard)(void *);
  decltype(&__gpuc_open_native) openNative;
  decltype(&__gpuc_close_native) closeNative;
  decltype(&__gpuc_device_count) deviceCount;
  decltype(&__gpuc_current_device) currentDevice;
  decltype(&__gpuc_set_device) setDevice;
  void (*wait)();
  void (*beginChain)();
  void (*endChain)();

  /// The last parameter of these three is where their entry point has its return address.
  void (*launchStaying)(void *, const void *, const range *, void *, bool isInZone,
                        const void *const *);
  void (*releaseStaying)(void *, const void *const *);
  void (*settle)(const void *const *);
  void (*forgetBlock)(void *, int);

  decltype(&__gpuc_record_allocations) recordAllocations;
  decltype(&__gpuc_add_local) addLocal;
  decltype(&__gpuc_remove_locals) removeLocals;

  void (*offer)(detail::offer *);
  decltype(&__gpuc_share) share;

  void (*submit)();

  void (*enterScope)(const char *, std::size_t);
  void (*leaveScope)();
  decltype(&__gpuc_adopt) adopt;
  decltype(&__gpuc_wait_for_device) waitForDevice;

  void (*beginLoop)(const char *, int, int, const char *);
  bool (*endLoop)();

  void (*addReplay)(const abi::Replay *);
  detail::replay_state *(*replay)();
  void *(*replayMemory)(std::size_t, std::size_t);
  void (*beginAlgorithm)(const char *, const char *, int);
  void (*endAlgorithm)();

  void (*expectRounds)(std::uint64_t);
};

/// This copy's. It is complete before any constructor has run.
extern const Functions ownFunctions;

} // namespace gpuc::runtime
