// The overloads of the standard algorithms for `par` and `par_unseq`.
//
// Each is more specialised than the library's in its policy and less so in the rest, so `enable_if`
// decides for it. Its leading pack keeps it from calls with explicit template arguments, which is
// how it asks the library's own for the return type.
#pragma once

#include <gpuc/stdpar/alone.hpp>
#include <gpuc/stdpar/call.hpp>
#include <gpuc/stdpar/staged.hpp>

namespace gpuc::detail::stdpar {
// These have no kernels, but the overloads name them.
void includes();
void search_n();
void set_difference();
void set_intersection();
void set_symmetric_difference();
void set_union();
} // namespace gpuc::detail::stdpar

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-reserved-identifier): these make declarations in `std`.
#define GPUC_LIST_2(first, later) first(A, __a), first(B, __b)
#define GPUC_LIST_3(first, later) GPUC_LIST_2(first, later), later(C, __c)
#define GPUC_LIST_4(first, later) GPUC_LIST_3(first, later), later(D, __d)
#define GPUC_LIST_5(first, later) GPUC_LIST_4(first, later), later(E, __e)
#define GPUC_LIST_6(first, later) GPUC_LIST_5(first, later), later(F, __f)
#define GPUC_TYPE(type, value) class type
#define GPUC_COPY(type, value) type value
#define GPUC_REFERENCE(type, value) type &&value
#define GPUC_VALUE(type, value) value
#define GPUC_FORWARDED(type, value) static_cast<type &&>(value)

#define GPUC_RESULT(name, policy, list)                                                            \
  decltype(std::name<policy &>(__policy, list(GPUC_FORWARDED, GPUC_FORWARDED)))

#define GPUC_OVERLOAD(name, work, policy, list, later)                                             \
  template <int &...As, list(GPUC_TYPE, GPUC_TYPE)>                                                \
  __attribute__((enable_if(true, "")))                                                             \
  static auto name(policy __policy, list(GPUC_COPY, later),                                        \
                   gpuc::detail::stdpar::site __at = gpuc::detail::stdpar::site())                 \
      -> GPUC_RESULT(name, policy, list) {                                                         \
    return gpuc::detail::stdpar::run<GPUC_RESULT(name, policy, list), gpuc::detail::stdpar::work>( \
        __at,                                                                                      \
        [](auto &...__all) -> decltype(gpuc::detail::stdpar::name(__all...)) {                     \
          return gpuc::detail::stdpar::name(__all...);                                             \
        },                                                                                         \
        [](auto &...__all) { return gpuc::detail::stdpar::alone::name(__all...); },                \
        list(GPUC_VALUE, GPUC_VALUE));                                                             \
  }

// The numbers are those of the arguments after the policy.
#define GPUC_BOTH(name, work, count, later)                                                        \
  GPUC_OVERLOAD(name, work, execution::parallel_policy, GPUC_LIST_##count, later)                  \
  GPUC_OVERLOAD(name, work, execution::parallel_unsequenced_policy, GPUC_LIST_##count, later)
#define GPUC_ONE(name, work, count) GPUC_BOTH(name, work, count, GPUC_COPY)
// The others take all by value, as the library does: a constant member need have no definition.
#define GPUC_WITH_VALUE(name, work, count) GPUC_BOTH(name, work, count, GPUC_REFERENCE)
#define GPUC_TWO(name, work, count, other) GPUC_ONE(name, work, count) GPUC_ONE(name, work, other)
#define GPUC_THREE(name, work, count, other, third)                                                \
  GPUC_TWO(name, work, count, other) GPUC_ONE(name, work, third)

// NOLINTBEGIN(bugprone-std-namespace-modification, bugprone-fold-init-type)
namespace std {
GPUC_TWO(adjacent_difference, light, 3, 4)
GPUC_TWO(adjacent_find, direct, 2, 3)
GPUC_ONE(all_of, direct, 3)
GPUC_ONE(any_of, direct, 3)
GPUC_ONE(copy, direct, 3)
GPUC_ONE(copy_if, staged, 4)
GPUC_ONE(copy_n, direct, 3)
GPUC_WITH_VALUE(count, direct, 3)
GPUC_ONE(count_if, direct, 3)
GPUC_ONE(destroy, direct, 2)
GPUC_ONE(destroy_n, direct, 2)
GPUC_THREE(equal, direct, 3, 4, 5)
GPUC_TWO(exclusive_scan, staged, 4, 5)
GPUC_WITH_VALUE(fill, direct, 3)
GPUC_WITH_VALUE(fill_n, direct, 3)
GPUC_WITH_VALUE(find, direct, 3)
GPUC_TWO(find_end, direct, 4, 5)
GPUC_TWO(find_first_of, direct, 4, 5)
GPUC_ONE(find_if, direct, 3)
GPUC_ONE(find_if_not, direct, 3)
GPUC_ONE(for_each, direct, 3)
GPUC_ONE(for_each_n, direct, 3)
GPUC_ONE(generate, direct, 3)
GPUC_ONE(generate_n, direct, 3)
GPUC_TWO(includes, serial, 4, 5)
GPUC_THREE(inclusive_scan, staged, 3, 4, 5)
GPUC_TWO(inplace_merge, staged, 3, 4)
GPUC_TWO(is_heap, direct, 2, 3)
GPUC_TWO(is_heap_until, direct, 2, 3)
GPUC_ONE(is_partitioned, direct, 3)
GPUC_TWO(is_sorted, direct, 2, 3)
GPUC_TWO(is_sorted_until, direct, 2, 3)
GPUC_TWO(lexicographical_compare, direct, 4, 5)
GPUC_TWO(max_element, direct, 2, 3)
GPUC_TWO(merge, staged, 5, 6)
GPUC_TWO(min_element, direct, 2, 3)
GPUC_TWO(minmax_element, direct, 2, 3)
GPUC_THREE(mismatch, direct, 3, 4, 5)
GPUC_ONE(move, direct, 3)
GPUC_ONE(none_of, direct, 3)
GPUC_TWO(nth_element, sorting, 3, 4)
GPUC_TWO(partial_sort, sorting, 3, 4)
GPUC_TWO(partial_sort_copy, sorting, 4, 5)
GPUC_ONE(partition, staged, 3)
GPUC_ONE(partition_copy, staged, 5)
GPUC_THREE(reduce, direct, 2, 3, 4)
GPUC_WITH_VALUE(remove, staged, 3)
GPUC_WITH_VALUE(remove_copy, staged, 4)
GPUC_ONE(remove_copy_if, staged, 4)
GPUC_ONE(remove_if, staged, 3)
GPUC_WITH_VALUE(replace, direct, 4)
GPUC_WITH_VALUE(replace_copy, direct, 5)
GPUC_WITH_VALUE(replace_copy_if, direct, 5)
GPUC_WITH_VALUE(replace_if, direct, 4)
GPUC_ONE(reverse, direct, 2)
GPUC_ONE(reverse_copy, direct, 3)
GPUC_ONE(rotate, staged, 3)
GPUC_ONE(rotate_copy, direct, 4)
GPUC_TWO(search, direct, 4, 5)
GPUC_WITH_VALUE(search_n, serial, 4)
GPUC_WITH_VALUE(search_n, serial, 5)
GPUC_TWO(set_difference, serial, 5, 6)
GPUC_TWO(set_intersection, serial, 5, 6)
GPUC_TWO(set_symmetric_difference, serial, 5, 6)
GPUC_TWO(set_union, serial, 5, 6)
GPUC_TWO(sort, sorting, 2, 3)
GPUC_ONE(stable_partition, staged, 3)
GPUC_TWO(stable_sort, sorting, 2, 3)
GPUC_ONE(swap_ranges, direct, 3)
GPUC_TWO(transform, direct, 4, 5)
GPUC_ONE(transform_exclusive_scan, staged, 6)
GPUC_TWO(transform_inclusive_scan, staged, 5, 6)
GPUC_THREE(transform_reduce, direct, 4, 5, 6)
GPUC_ONE(uninitialized_copy, direct, 3)
GPUC_ONE(uninitialized_copy_n, direct, 3)
GPUC_ONE(uninitialized_default_construct, direct, 2)
GPUC_ONE(uninitialized_default_construct_n, direct, 2)
GPUC_WITH_VALUE(uninitialized_fill, direct, 3)
GPUC_WITH_VALUE(uninitialized_fill_n, direct, 3)
GPUC_ONE(uninitialized_move, direct, 3)
GPUC_ONE(uninitialized_move_n, direct, 3)
GPUC_ONE(uninitialized_value_construct, direct, 2)
GPUC_ONE(uninitialized_value_construct_n, direct, 2)
GPUC_TWO(unique, staged, 2, 3)
GPUC_TWO(unique_copy, staged, 3, 4)
} // namespace std
// NOLINTEND(bugprone-std-namespace-modification, bugprone-fold-init-type)
// NOLINTEND(bugprone-macro-parentheses, bugprone-reserved-identifier)
// clang-format on

#undef GPUC_LIST_2
#undef GPUC_LIST_3
#undef GPUC_LIST_4
#undef GPUC_LIST_5
#undef GPUC_LIST_6
#undef GPUC_TYPE
#undef GPUC_COPY
#undef GPUC_REFERENCE
#undef GPUC_VALUE
#undef GPUC_FORWARDED
#undef GPUC_RESULT
#undef GPUC_OVERLOAD
#undef GPUC_BOTH
#undef GPUC_ONE
#undef GPUC_WITH_VALUE
#undef GPUC_TWO
#undef GPUC_THREE
