// The run-time half of -fgpuc-check for the host: ends a program that uses resident data outside an
// accessor.
//
// Any instrumented function may call in here, even one that the runtime itself calls, such as a
// replaced `operator new`. So the claims and loans are recorded a second time, apart from the
// residency table and its lock. The record ignores where the data is, so all devices behave alike.
#pragma once

#include "abi/host_use.h"
#include "runtime/support/ranges.h"

namespace gpuc::runtime::watch {

inline constinit thread_local bool isPaused = false;

/// While one lives, its thread's accesses are the runtime's own, and are not checked.
class Pause {
public:
  Pause() : wasPaused(isPaused) { isPaused = true; }
  ~Pause() { isPaused = wasPaused; }
  Pause(const Pause &) = delete;
  Pause &operator=(const Pause &) = delete;

  [[nodiscard]] bool isNested() const { return wasPaused; }

private:
  bool wasPaused;
};

/// Each returns `lease`, by which `forget` finds the record.
void *noteClaim(void *lease, Range range, bool readOnly);
void *noteLoan(void *lease, Range range, bool readOnly);
void forget(const void *lease);

/// The "file:line" of the call that this thread's innermost instrumented user function is making.
const char **callSite();

/// Does not return if the use is forbidden. `site` is null in a system header. It needs a `Pause`.
void check(Range range, abi::HostUse use, const char *site);

} // namespace gpuc::runtime::watch
