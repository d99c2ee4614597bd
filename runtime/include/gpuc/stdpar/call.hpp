// One call of a standard algorithm: it is offered to the device, and otherwise runs on the host.
// The front end knows `run` and `stay` by name.
#pragma once

#include <gpuc/stdpar/iterators.hpp>
#include <gpuc/stdpar/on_host.hpp>

namespace gpuc::detail::stdpar {

/// As a default argument, it holds the place of the call.
struct site {
  explicit site(const char *own_file = __builtin_FILE(), int own_line = __builtin_LINE())
      : file(own_file), line(own_line) {}
  const char *file;
  int line;
};

/// About how many instructions an algorithm spends on an element after its first launch. One that
/// is not `direct` has the library's serial algorithm for short ranges and for races.
inline constexpr int direct = 0, light = 1, staged = 16, sorting = 128;
/// The library's serial algorithm is all that it has.
inline constexpr int serial = -1;

static inline void stay(offer &made, const char *reason) {
  made.refusal = reason;
  const on_device noted(made);
}

/// `uninitialized_move_n` returns a pair, but only its second with a policy.
template <class R, class Library, class... As>
static R serially(Library library, As &...arguments) {
  if constexpr (std::is_void_v<R> || std::is_convertible_v<decltype(library(arguments...)), R>)
    return static_cast<R>(library(arguments...));
  else
    return library(arguments...).second;
}

template <class On, class Parallel, class... As>
inline constexpr bool runs = is_callable<Parallel, types<On &, As &...>>;

/// `parallel` takes `on_device` or `on_host` and the arguments, and `library` the arguments alone.
template <class R, int Work, class Parallel, class Library, class... As>
// NOLINTNEXTLINE(bugprone-exception-escape): the standard says that it ends the program.
static R run(site at, Parallel parallel, Library library, As &...arguments) noexcept {
  offer made{at.file, at.line, Work};
  if constexpr (Work == serial) {
    stdpar::stay(made, "this algorithm has no kernels");
    return stdpar::serially<R>(library, arguments...);
  } else if constexpr (!(can_jump<std::decay_t<As>> && ...)) {
    stdpar::stay(made, "its iterators can only step; use a vector, a pointer or views::iota");
    return stdpar::serially<R>(library, arguments...);
  } else if constexpr (Work == sorting &&
                       (std::is_same_v<std::decay_t<As>, std::vector<bool>::iterator> || ...)) {
    stdpar::stay(made, "neighbouring elements of a vector<bool> share a word; use a vector<char>");
    return stdpar::serially<R>(library, arguments...);
  } else if constexpr (!runs<on_host, Parallel, As...>) {
    stdpar::stay(made, "its values cannot be converted early, or combined in any order; give init "
                       "or the output their type");
    return stdpar::serially<R>(library, arguments...);
  } else {
    if constexpr (!runs<on_device, Parallel, As...>) {
      stdpar::stay(made, "its values are pointers, or cannot be copied bytewise");
    } else if constexpr (on_device device(made); std::is_void_v<R>) {
      parallel(device, arguments...);
      if (made.state == offer::open)
        return;
    } else if (auto result = parallel(device, arguments...); made.state == offer::open) {
      return static_cast<R>(result);
    }
#ifdef __GPUC_DEVICE__
    __builtin_trap();
#else
    if constexpr (Work != direct)
      if (made.state == offer::for_one_thread)
        return stdpar::serially<R>(library, arguments...);
    on_host host(made.state == offer::for_one_thread);
    return static_cast<R>(parallel(host, arguments...));
#endif
  }
}

} // namespace gpuc::detail::stdpar
