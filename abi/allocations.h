// How a file whose kernels may take pointers fills the runtime's table of allocations. Stored
// objects depend on it.
#pragma once

#include <cstddef>

#pragma GCC visibility push(default)
extern "C" {

/// A constructor of the file calls this. Until then, the process's allocations cost nothing more.
void __gpuc_record_allocations() noexcept;

/// Announces a local whose address may reach a launch. Its function's return address is stored at
/// `returnSlot`.
void __gpuc_add_local(const void *start, std::size_t bytes, const void *const *returnSlot) noexcept;
/// Comes before that function returns.
void __gpuc_remove_locals(const void *const *returnSlot) noexcept;
}
#pragma GCC visibility pop
