// Runs the program's own code on all cores, for a standard algorithm that stays on the host.
#pragma once

#include <gpuc/detail/entry_points.hpp>

namespace gpuc::runtime::host {

/// This is `__gpuc_share`. The caller is not inside the runtime.
void share(detail::share_history *history, std::int64_t items, std::int64_t parts, void *context,
           void (*work)(void *, std::int64_t, std::int64_t)) noexcept;

} // namespace gpuc::runtime::host
