#include "runtime/host/control.h"

#include "runtime/allocations/heap.h"
#include "runtime/host/boundary.h"
#include "runtime/host/hooks.h"
#include "runtime/host/libraries.h"
#include "runtime/host/mpi_hooks.h"
#include "runtime/host/signals.h"
#include "runtime/support/census.h"
#include "runtime/support/debugger.h"

#include <mutex>

// gate.cpp defines it.
extern "C" [[gnu::visibility("hidden")]] void gpuc_gate(); // NOLINT(readability-identifier-naming)

namespace gpuc::runtime::host {
namespace {

constinit std::atomic<const Arming *> arming = nullptr;
constinit Profile *report = nullptr;
constinit std::atomic<bool> hasGivenUp = false;

std::string_view setting(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

void note(const std::string &text) {
  if (report)
    report->noteGuard(text);
}

const char *objectionToGuard() {
  if (setting("GPUC_GUARD") == "0")
    return "GPUC_GUARD is 0";
  // It does not keep the registers exact at a fault.
  if (setting("LD_PRELOAD").find("vgpreload") != std::string_view::npos)
    return "the program runs under valgrind";
  // A debugger stops at each fault, and shows closed pages as they were.
  return setting("GPUC_GUARD") != "1" && isDebugged() ? "the program runs under a debugger"
                                                      : nullptr;
}

const Arming *makeArming() {
  std::vector<Redirection> all;
  addAllocationHooks(all);
  addBufferHooks(all);
  addSystemHooks(all);
  if (!hasGivenUp)
    addMpiHooks(all);
  addSignalHooks(all);
  std::ranges::sort(all, {}, [](const Redirection &each) { return std::string_view(each.name); });
  std::vector<const void *> hooks(all.size());
  std::ranges::transform(all, hooks.begin(), &Redirection::hook);
  std::ranges::sort(hooks);
  return new Arming{&words, gpuc_gate, std::move(all), std::move(hooks)};
}

void arm(Profile *profile) {
  if (const Arming *known = arming) {
    mayHaveNewLibrary = armLibraries(*known) || mayHaveNewLibrary;
    return;
  }
  static constinit std::atomic<bool> isTaken = false;
  if (isTaken.exchange(true))
    return;
  report = profile;
  if (const char *why = objectionToGuard())
    giveUpGuard(why);
  const Arming *made = makeArming();
  armLibraries(*made);
  if (const char *why = hasGivenUp || isIdle ? nullptr : startAllocationHooks())
    note(std::string("resident data comes back for foreign calls too, and the edges of arrays for "
                     "all, since ") +
         why);
  else
    areReleasesSeen = !hasGivenUp;
  arming = made;
}

} // namespace

void attach(Profile *profile) {
  if (!isIdle || heap::isRecorded)
    arm(profile);
}

void recordAllocations(Profile *profile) {
  arm(profile);
  startRecording();
}

void followLibraries() {
  if (heap::isRecorded.load(std::memory_order_relaxed) &&
      mayHaveNewLibrary.load(std::memory_order_relaxed) && isIdle &&
      mayHaveNewLibrary.exchange(false)) {
    armLibraries(*arming);
    heap::noteAllHooked();
  }
}

void prepare() {
  isInHandler = false;
  if (!std::exchange(hasBeenOutside, false) && !mayHaveNewLibrary.load(std::memory_order_relaxed))
    return;
  const Arming *known = arming;
  if (!known)
    return;
  startService();
  static constinit std::once_flag once;
  std::call_once(once, [] {
    const char *why = hasGivenUp       ? nullptr
                      : wrapHandlers() ? Guard::turnOn()
                                       : "SIGSEGV cannot be handled";
    if (why)
      giveUpGuard(why);
  });
  // Code that no hook has seen may have installed a handler, or started a thread.
  const bool isAnnounced = mayHaveNewLibrary.exchange(false);
  if (armLibraries(*known) || isAnnounced || !areReleasesSeen) {
    census::suspectNewThreads();
    if (!wrapHandlers())
      giveUpGuard("the program has more than 128 signal handlers");
  }
  heap::noteAllHooked();
}

void standDown() {
  if (isIdle.exchange(true) || !arming)
    return;
  stopGivingPages();
  disarmLibraries();
}

void giveUpGuard(const char *why) {
  if (hasGivenUp.exchange(true))
    return;
  note(std::string("data stays on the device only within the code around a launch, since ") + why);
  Guard::turnOff();
  stopGivingPages();
  openEverything({"the end of the guard"});
}

bool isHook(const void *function) {
  const Arming *known = arming;
  return known && std::ranges::binary_search(known->hooks, function);
}

} // namespace gpuc::runtime::host
