// The `gpuc::profile_scope`s that a thread is in. They exist only under a report, a timeline or a
// profiler.
#pragma once

#include "runtime/profile/report.h"

#include <memory>

namespace gpuc::runtime {

struct Scope {
  std::string name;
  std::shared_ptr<const Scope> outer;
  /// This is null without a profile. The time is by the profile's clock.
  ScopeProfile *row = nullptr;
  double start = 0;
};

/// Another thread may start the launches that one has held back. While this lives, a profiler sees
/// the calling thread within `scope`, unless that is the thread's own.
class BorrowedScopes {
public:
  explicit BorrowedScopes(const Scope *scope);
  ~BorrowedScopes();
  BorrowedScopes(const BorrowedScopes &) = delete;
  BorrowedScopes &operator=(const BorrowedScopes &) = delete;

  /// This is the calling thread's innermost scope.
  static inline constinit thread_local const Scope *own = nullptr;

private:
  void push(const Scope *scope);

  unsigned pushed = 0;
};

} // namespace gpuc::runtime
