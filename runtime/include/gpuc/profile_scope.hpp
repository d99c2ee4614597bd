// A name for a part of the program, under which reports and profilers group its launches.
#pragma once

#include <gpuc/detail/entry_points.hpp>

#include <string_view>

namespace gpuc {

#ifdef __GPUC__
inline namespace offloaded {
#else
inline namespace serial {
#endif

/// While it lives, the calling thread's launches and copies count under `name`, which is copied.
/// Scopes nest, and each must end on the thread that has begun it.
class [[nodiscard]] profile_scope {
public:
  explicit profile_scope([[maybe_unused]] std::string_view name) noexcept {
#ifdef __GPUC__
    __gpuc_enter_scope(name.data(), name.size());
#endif
  }
  GPUC_DETAIL_REFUSE_CONSTRUCTION(
      profile_scope,
      "a gpuc::profile_scope takes one string, as in gpuc::profile_scope scope(\"solve\")");
  // NOLINTNEXTLINE(modernize-use-equals-default): it is empty only under another compiler.
  ~profile_scope() {
#ifdef __GPUC__
    __gpuc_leave_scope();
#endif
  }
  profile_scope(const profile_scope &) = delete;
  profile_scope &operator=(const profile_scope &) = delete;
};

} // inline namespace
} // namespace gpuc
