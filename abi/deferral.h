// What the passes over host code may ask of the runtime. Stored objects depend on it.
//
// A launch in marked code (boundary.h) leaves its buffers on the device as *automatic copies*,
// which belong to the calling thread. The guard protects their whole pages, and the other bytes are
// the *remainder*. That comes back with the launch, unless the launch is in a *zone*. Then, until
// the thread settles, it must announce each of its own accesses to memory, and must neither free
// memory unannounced nor synchronise with another thread. That includes the accesses of the
// functions of `buffer_traits`, which a launch calls.
//
// Nothing on the calling thread's stack ever stays, so a frame may end without notice; nor does
// anything at all after a launch that runs on another stack, as in a fiber. The runtime's own reads
// and writes (the closure, values, a reduction's result) need no announcement. Every other entry
// point is right within a zone. On a device that works in place, the window stays empty.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gpuc {
struct range; // NOLINT(readability-identifier-naming)
} // namespace gpuc

namespace gpuc::abi {

/// The hull of what a zone's launches have used. Both ends are 0 while nothing has stayed. An
/// access that lies outside needs no `__gpuc_touch`. Any call of the runtime may change it.
struct DeferredWindow {
  std::uintptr_t begin;
  std::uintptr_t end;
};

/// As the `writes` of a touch: the host's next access writes all of the range.
inline constexpr int writesAll = 2;

} // namespace gpuc::abi

#pragma GCC visibility push(default)
extern "C" {

/// As `__gpuc_launch`, for marked code outside a zone and within one. They throw their own errors,
/// and have flushed if they do.
void __gpuc_launch_staying(void *kernel, const void *closure, const gpuc::range *axes,
                           void *result);
void __gpuc_launch_in_zone(void *kernel, const void *closure, const gpuc::range *axes,
                           void *result);
/// The same, for a zone in code without marks, which ends with `__gpuc_flush`.
void __gpuc_launch_deferred(void *kernel, const void *closure, const gpuc::range *axes,
                            void *result);
/// As `__gpuc_release` and `__gpuc_close_native`, but the data may stay as an automatic copy.
void __gpuc_release_staying(void *claim);

/// The calling thread's. The address is the same for the thread's life.
gpuc::abi::DeferredWindow *__gpuc_deferred_window() noexcept;

/// The host is about to read a range or, if `writes` is not 0, to write any or all of it. These
/// keep `errno`. If a copy fails again and again, they print the error, and it ends the
/// process through `std::terminate`.
void __gpuc_touch(const void *begin, std::size_t bytes, int writes) noexcept;
/// Brings back the remainder, and ends the zone.
void __gpuc_settle() noexcept;
/// The same, but it brings back all automatic copies too, and removes them.
void __gpuc_flush() noexcept;
/// The range is about to be freed, or overwritten in full: what the thread has deferred there is
/// dropped.
void __gpuc_forget(const void *begin, std::size_t bytes) noexcept;
/// The same, for a block from `new`, or else from `malloc`, whose size the caller does not know.
void __gpuc_forget_block(void *block, int isOfNew) noexcept;
/// Waits for the thread's kernels. A failure is left for the next call that can throw it.
void __gpuc_wait() noexcept;

/// Only stored objects call the next six.
/// As `__gpuc_touch` and `__gpuc_flush`, but a failed copy is a `gpuc::error`. The thread then has
/// no automatic copies, and what its deferred kernels have written is unspecified.
void __gpuc_touch_or_throw(const void *begin, std::size_t bytes, int writes);
void __gpuc_flush_or_throw();

/// The same, but they return 0 after a failed copy, and 1 otherwise. The caller must then call the
/// third, which throws the error and ends any chain, or the fourth, which ends the process.
int __gpuc_try_touch(const void *begin, std::size_t bytes, int writes) noexcept;
int __gpuc_try_flush() noexcept;
[[noreturn]] void __gpuc_throw_loss();
[[noreturn]] void __gpuc_end_with_loss() noexcept;

/// Between these two, the caller does nothing that it could see after an exception, so a deferred
/// launch may leave its failure to the next launch, or to the end. Whichever throws it has flushed
/// and has ended the chain, and no kernel has written anything since the one that failed.
void __gpuc_begin_chain() noexcept;
void __gpuc_end_chain();
}
#pragma GCC visibility pop
