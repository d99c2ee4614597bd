// Turns what a kernel has left for the host into output and errors.
#pragma once

#include "runtime/devices/device.h"

namespace gpuc::runtime {

/// Prints the kernel's output, and then throws its failure if it had one.
void deliver(const Outcome &outcome, const abi::Descriptor &descriptor);

/// A kernel's `exit` leaves the runtime as an error does, which lets go of every lock on the way.
/// The entry point then gets its status from here, once.
std::optional<int> takeExitStatus();

/// Prints the error that is being handled, and calls `std::terminate`.
[[noreturn]] void endWithError() noexcept;

/// Returns `failure` with the place of the kernel that it belongs to.
error atKernel(const std::string &location, const error &failure);
/// Ends the process with that.
[[noreturn]] void endAtKernel(const std::string &location, const error &failure) noexcept;

} // namespace gpuc::runtime
