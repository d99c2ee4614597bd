// What compiled programs call in the runtime. Stored objects refer to these names, so a signature
// never changes: a new need gets a new function.
#pragma once

#include <gpuc/space.hpp>

#include <cstddef>

namespace gpuc::detail {

enum class host_access : int { read = 0, write = 1, overwrite = 2 };

enum class claim_kind : int {
  /// As by `__gpuc_keep`, but a kernel that can fail may return early too.
  resident = 0,
  /// Takes no device memory until a kernel needs it.
  buffer = 1,
  /// The same, for elements that the runtime makes zero.
  blank_buffer = 2,
  /// As those two, for elements that share no page with anything else.
  paged_buffer = 3,
  blank_paged_buffer = 4,
  /// As `blank_buffer`, for elements that the host never uses.
  temporary = 5
};

/// Where data lies on the calling thread's device, and that thread's stream.
struct native_place {
  void *data;
  void *stream;
};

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

/// The other kinds of claim. `__gpuc_discard` ends one without bringing anything back.
void *__gpuc_claim(const void *begin, std::size_t bytes, bool read_only,
                   gpuc::detail::claim_kind kind);
void __gpuc_discard(void *claim) noexcept;

/// Lends a range to the host until `__gpuc_close` gets the returned claim.
void *__gpuc_open(const void *begin, std::size_t bytes, gpuc::detail::host_access access);
void __gpuc_close(void *claim);

/// Lends a range's device copy to native code until `__gpuc_close_native` gets the returned claim.
void *__gpuc_open_native(const void *begin, std::size_t bytes, gpuc::detail::host_access access,
                         gpuc::detail::native_place *place);
void __gpuc_close_native(void *claim);

void __gpuc_synchronize();
const char *__gpuc_device_name();
int __gpuc_device_count();
int __gpuc_current_device();
void __gpuc_set_device(int number);
}
#pragma GCC visibility pop
