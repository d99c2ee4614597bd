// What the host pass that defers copy-back may ask of the runtime. Stored objects depend on it.
//
// A deferred launch leaves its buffers on the device as *automatic copies*, which belong to the
// calling thread. Until that thread flushes, it must announce each of its own accesses to memory,
// and must neither free memory nor synchronise with another thread. That includes the accesses of
// the functions of `buffer_traits`, which a launch calls.
//
// Nothing on the calling thread's stack is ever deferred, so a frame may end without notice; nor
// is anything at all by a launch that runs on another stack, as in a fiber. The
// runtime's own reads and writes (the closure, values, a reduction's result) need no announcement.
// Every other entry point is right while copies are deferred. On a device that works in place,
// nothing is deferred and the window stays empty.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gpuc {
struct range; // NOLINT(readability-identifier-naming)
} // namespace gpuc

namespace gpuc::abi {

/// The hull of a thread's automatic copies. Both ends are 0 while it has none. An access that lies
/// outside needs no `__gpuc_touch`, and an empty window no `__gpuc_flush`. Any call of the runtime
/// may change it.
struct DeferredWindow {
  std::uintptr_t begin;
  std::uintptr_t end;
};

/// As the `writes` of a touch: the host's next access writes all of the range. Such a touch needs
/// nothing back, so it puts up with a failed copy.
inline constexpr int writesAll = 2;

} // namespace gpuc::abi

#pragma GCC visibility push(default)
extern "C" {

/// As `__gpuc_launch`, but what the kernel writes is not brought back. It throws its own errors,
/// and has flushed if it does.
void __gpuc_launch_deferred(void *kernel, const void *closure, const gpuc::range *axes,
                            void *result);

/// The calling thread's. The address is the same for the thread's life.
gpuc::abi::DeferredWindow *__gpuc_deferred_window() noexcept;

/// The host is about to read a range or, if `writes` is not 0, to write any or all of it. These two
/// keep `errno`. If a copy fails again and again, they print the error, and it ends the
/// process through `std::terminate`.
void __gpuc_touch(const void *begin, std::size_t bytes, int writes) noexcept;
/// Brings back all that the thread has deferred, and forgets its automatic copies.
void __gpuc_flush() noexcept;
/// The range is about to be freed, or overwritten in full: what the thread has deferred there is
/// dropped.
void __gpuc_forget(const void *begin, std::size_t bytes) noexcept;
/// Waits for the thread's kernels. A failure is left for the next call that can throw it.
void __gpuc_wait() noexcept;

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
