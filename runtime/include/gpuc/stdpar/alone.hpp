// The standard algorithms on one thread. They are the library's, but for those that would differ
// from the parallel forms, so that a range's length could change the result.
#pragma once

#include <gpuc/stdpar/iterators.hpp>

#include <functional>
#include <numeric>
#include <utility>

// NOLINTBEGIN(performance-unnecessary-value-param): the standard passes by value.
namespace gpuc::detail::stdpar::alone {

using namespace std;

template <class In, class Out, class Op, class T>
Out inclusive_scan(In first, In last, Out result, Op op, T init) {
  return std::inclusive_scan(first, last, result, std::move(op), std::move(init));
}

/// That of libstdc++ 16 moves from its input's first element.
template <class In, class Out, class Op = std::plus<>>
Out inclusive_scan(In first, In last, Out result, Op op = {}) {
  if (first == last)
    return result;
  value_of<In> init = *first;
  *result = init;
  return std::inclusive_scan(++first, last, ++result, std::move(op), std::move(init));
}

/// Gives `keep` each position whose element differs from the one before it in the input.
template <class I, class F, class Keep> void for_each_new(I first, I last, F &same, Keep keep) {
  for (bool is_new = true; first != last;) {
    I current = first;
    ++first;
    const bool is_next_new = first != last && !same(*current, *first);
    if (std::exchange(is_new, is_next_new))
      keep(current);
  }
}

template <class In, class Out, class F = std::equal_to<>>
Out unique_copy(In first, In last, Out result, F same = {}) {
  alone::for_each_new(first, last, same, [&](In from) {
    *result = *from;
    ++result;
  });
  return result;
}

template <class I, class F = std::equal_to<>> I unique(I first, I last, F same = {}) {
  I result = first;
  alone::for_each_new(first, last, same, [&](I from) {
    if (result != from)
      *result = std::move(*from);
    ++result;
  });
  return result;
}

} // namespace gpuc::detail::stdpar::alone
// NOLINTEND(performance-unnecessary-value-param)
