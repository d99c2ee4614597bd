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

// A program may have macros with the names of the templates' short parameters, as under -DN=1024.
#pragma push_macro("A")
#undef A
#pragma push_macro("As")
#undef As
#pragma push_macro("B")
#undef B
#pragma push_macro("C")
#undef C
#pragma push_macro("Cs")
#undef Cs
#pragma push_macro("D")
#undef D
#pragma push_macro("E")
#undef E
#pragma push_macro("F")
#undef F
#pragma push_macro("G")
#undef G
#pragma push_macro("Hi")
#undef Hi
#pragma push_macro("I")
#undef I
#pragma push_macro("In")
#undef In
#pragma push_macro("K")
#undef K
#pragma push_macro("Key")
#undef Key
#pragma push_macro("Lo")
#undef Lo
#pragma push_macro("M")
#undef M
#pragma push_macro("N")
#undef N
#pragma push_macro("One")
#undef One
#pragma push_macro("Op")
#undef Op
#pragma push_macro("Out")
#undef Out
#pragma push_macro("R")
#undef R
#pragma push_macro("T")
#undef T
#pragma push_macro("To")
#undef To
#pragma push_macro("U")
#undef U
#pragma push_macro("Use")
#undef Use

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
#include <gpuc/random.hpp>
#include <gpuc/region.hpp>
#include <gpuc/resident.hpp>
#include <gpuc/space.hpp>
#include <gpuc/view.hpp>

#pragma pop_macro("A")
#pragma pop_macro("As")
#pragma pop_macro("B")
#pragma pop_macro("C")
#pragma pop_macro("Cs")
#pragma pop_macro("D")
#pragma pop_macro("E")
#pragma pop_macro("F")
#pragma pop_macro("G")
#pragma pop_macro("Hi")
#pragma pop_macro("I")
#pragma pop_macro("In")
#pragma pop_macro("K")
#pragma pop_macro("Key")
#pragma pop_macro("Lo")
#pragma pop_macro("M")
#pragma pop_macro("N")
#pragma pop_macro("One")
#pragma pop_macro("Op")
#pragma pop_macro("Out")
#pragma pop_macro("R")
#pragma pop_macro("T")
#pragma pop_macro("To")
#pragma pop_macro("U")
#pragma pop_macro("Use")
