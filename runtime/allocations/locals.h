// The arrays and structs on the calling thread's stack that compiled code has announced.
#pragma once

#include "runtime/support/ranges.h"

#include <optional>

namespace gpuc::runtime::locals {

/// The local lives in the frame whose return address is stored at `returnSlot`.
void add(Range local, const void *const *returnSlot);
/// That frame is about to return. One that an exception ends is recognised by its return address.
void removeFrame(const void *const *returnSlot);

/// Returns the local that holds the address, or else the one that ends there.
std::optional<Range> around(std::uintptr_t address);

} // namespace gpuc::runtime::locals
