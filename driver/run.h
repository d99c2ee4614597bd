// Runs a plan, with the device link if it turns out to need one, and leaves nothing half made.
#pragma once

#include "driver/options.h"

namespace clang::driver {
class Command;
class Compilation;
class Driver;
} // namespace clang::driver

namespace gpuc::driver {

struct LinkStep {
  clang::driver::Command *job = nullptr;
  OffloadOptions options;
  /// `--link-kernels`.
  bool wantsKernelsOnly = false;
};

/// Returns the exit status.
int runPlan(clang::driver::Driver &driver, clang::driver::Compilation &compilation,
            const std::optional<LinkStep> &link);

} // namespace gpuc::driver
