// The one header that programs include. Under gpuc, kernels run on the chosen device; under any
// other compiler they run serially on the calling thread, and nothing needs to be linked.
#pragma once

#if __cplusplus < 201703L
#error "<gpuc/gpuc.hpp> needs C++17 or later: compile with -std=c++17"
#endif

// `[[gpuc::device]]` means nothing to another compiler.
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ >= 13
#pragma GCC diagnostic ignored_attributes "gpuc::"
#endif

#include <gpuc/detail/hide_macros.hpp>

#include <gpuc/algorithms/collectives.hpp>
#include <gpuc/algorithms/copy_if.hpp>
#include <gpuc/algorithms/operators.hpp>
#include <gpuc/algorithms/scan.hpp>
#include <gpuc/algorithms/sort.hpp>
#include <gpuc/atomic.hpp>
#include <gpuc/buffer.hpp>
#include <gpuc/buffer_traits.hpp>
#include <gpuc/devices.hpp>
#include <gpuc/error.hpp>
#include <gpuc/indices.hpp>
#include <gpuc/launch.hpp>
#include <gpuc/parallel_teams.hpp>
#include <gpuc/profile_scope.hpp>
#include <gpuc/random.hpp>
#include <gpuc/region.hpp>
#include <gpuc/resident.hpp>
#include <gpuc/space.hpp>
#include <gpuc/view.hpp>

#include <gpuc/detail/restore_macros.hpp>
