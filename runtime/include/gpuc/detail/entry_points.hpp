// What compiled programs call in the runtime. Stored objects refer to these names, so a signature
// never changes: a new need gets a new function.
#pragma once

#include <gpuc/space.hpp>

#include <cstddef>

namespace gpuc::detail {

enum class host_access : int { read = 0, write = 1, overwrite = 2 };

} // namespace gpuc::detail

#pragma GCC visibility push(default)
extern "C" {

/// Runs a kernel over a space that is not empty. A reduction's value goes to `result`.
void __gpuc_launch(void *kernel, const void *closure, const gpuc::range *axes, void *result);

/// Throws a `gpuc::error` that gives the kernel's location and `cause`.
[[noreturn]] void __gpuc_refuse(void *kernel, const char *cause);

/// Makes a range resident until `__gpuc_release` gets the returned claim.
void *__gpuc_keep(const void *begin, std::size_t bytes, bool read_only);
void __gpuc_release(void *claim);

/// Lends a range to the host until `__gpuc_close` gets the returned loan.
void *__gpuc_open(const void *begin, std::size_t bytes, gpuc::detail::host_access access);
void __gpuc_close(void *loan);

void __gpuc_synchronize();
const char *__gpuc_device_name();
}
#pragma GCC visibility pop
