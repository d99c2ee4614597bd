// Follows the executables and libraries of the process: reads their marks, arms their tests
// (abi/boundary.h), and redirects their calls to the hooks.
#pragma once

#include "abi/boundary.h"
#include "runtime/host/imports.h"
#include "runtime/support/marks.h"

#include <vector>

namespace gpuc::runtime::host {

/// The states of a direct call's flag.
enum Flag : std::uint8_t { Passes, Unknown, IsForeign };

struct Arming {
  const abi::HostWords *words;
  void (*gate)();
  /// These are sorted by name.
  std::vector<Redirection> redirections;
  /// These are sorted by address.
  std::vector<const void *> hooks;
};

/// Returns false at once if no library has come or gone since the last call. The caller must hold
/// no lock that a library's constructor may need.
bool armLibraries(const Arming &arming);

/// This is the code of libstdc++ and libm, which reach the system only through the hooks.
inline constinit CodeRanges standardCode;

/// Lets every test of the libraries that are loaded now pass.
void disarmLibraries();

} // namespace gpuc::runtime::host
