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

/// A call of a standard algorithm, which the runtime may decline. A launch within an offer throws
/// nothing: it runs, or it declines the offer and changes nothing, or it ends the program. After
/// that, launches do nothing, and a reduction gives zeros.
struct offer {
  /// The last is for a call that is short, or whose items race.
  enum progress : int { open = 0, declined = 1, for_one_thread = 2 };

  const char *file;
  int line;
  /// A call with temporary arrays spends about `work` instructions on each of its `items` after its
  /// first launch, and all its launches run in one place. Any other has no `items`.
  int work;
  std::int64_t items = -1;
  /// The caller sets this to decline.
  const char *refusal = nullptr;
  progress state = open;
  /// This is the runtime's own.
  int place = 0;
};

/// What the runtime has learnt of one loop on the host's threads.
struct share_history {
  char bytes[16];
};

/// What the markers of a team keep while the runtime replays a kernel as host code.
struct replay_state {
  int extents[3] = {};
  /// This is the running item's number, or -1 between phases.
  int item = -1;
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

/// Lets kernels use a range of the calling thread's device's own memory, until `__gpuc_release`
/// gets the returned claim.
void *__gpuc_adopt(const void *begin, std::size_t bytes);
void __gpuc_wait_for_device();

/// Makes this the calling thread's offer, or looks at it again; null ends it.
void __gpuc_offer(gpuc::detail::offer *made) noexcept;

/// Covers the parts from 0 up to `parts` with calls of `work`, on the host's threads, or without a
/// `history` on the caller's. `items` says how large the whole is.
void __gpuc_share(gpuc::detail::share_history *history, std::int64_t items, std::int64_t parts,
                  void *context, void (*work)(void *, std::int64_t, std::int64_t)) noexcept;

/// These begin and end a `profile_scope` of the calling thread.
void __gpuc_enter_scope(const char *name, std::size_t length) noexcept;
void __gpuc_leave_scope() noexcept;

/// The calling thread's launches between these two are named by a call of one of gpuc's algorithms.
/// Such calls may nest, and then the outermost counts.
void __gpuc_begin_algorithm(const char *name, const char *file, int line) noexcept;
void __gpuc_end_algorithm() noexcept;

/// Returns null unless the calling thread is within a replay.
gpuc::detail::replay_state *__gpuc_replay() noexcept;
/// Returns zeros that last until the end of the team that is being replayed.
void *__gpuc_replay_memory(std::size_t bytes, std::size_t alignment) noexcept;

void __gpuc_synchronize();
void __gpuc_submit();
const char *__gpuc_device_name();
int __gpuc_device_count();
int __gpuc_current_device();
void __gpuc_set_device(int number);
}
#pragma GCC visibility pop
