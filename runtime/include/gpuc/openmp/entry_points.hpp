// What OpenMP's loops call in the runtime. Stored objects refer to these names and numbers.
//
// The headers of this folder come before all of a program's text, which may go on to configure the
// standard library, or to use its names for other things. So they include only each other, by paths
// that need no search, and use no macro. They must compile as C++11, in which Clang takes `if
// constexpr` and the like as extensions, but deduces no function's type.
#pragma once

namespace gpuc {

struct range;

namespace detail::openmp {

/// These are the bits of a loop's terms.
enum term : int {
  /// The pragma is no promise: the items must be shown to be independent, and to have no order.
  needs_proof = 1,
  /// Another kernel is tried if this one is declined, so the report says nothing of that.
  is_trial = 2
};

} // namespace detail::openmp
} // namespace gpuc

#pragma GCC visibility push(default)
extern "C" {

/// The launch between these two is offered, as a standard algorithm's is. A `refusal` declines the
/// offer, and goes to the report. The first returns false if the process's runtime is too old for
/// that, and no launch may follow. The second returns true if the launch has run.
bool __gpuc_begin_loop(const char *file, int line, int terms, const char *refusal) noexcept;
bool __gpuc_end_loop() noexcept;

// NOLINTNEXTLINE(readability-redundant-declaration): <gpuc/detail/entry_points.hpp> has includes.
void __gpuc_launch(void *kernel, const void *closure, const gpuc::range *axes, void *result);
}
#pragma GCC visibility pop
