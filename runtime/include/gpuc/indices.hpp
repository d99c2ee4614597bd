// A space over a list of distinct integers.
#pragma once

#include <gpuc/detail/classic_algorithms.hpp>
#include <gpuc/detail/markers.hpp>
#include <gpuc/error.hpp>
#include <gpuc/space.hpp>

#include <initializer_list>
#include <numeric>
#include <vector>

namespace gpuc {
namespace detail {

struct buffers;
struct listed;

} // namespace detail

/// It keeps a copy of the list, which is checked once, here. A kernel takes the value, or the
/// position and the value.
class indices {
public:
  indices() = default;

  template <class List, class = decltype(std::begin(std::declval<const List &>()))>
  explicit indices(const List &list) {
    constexpr bool integers = detail::is_integer<std::decay_t<decltype(*std::begin(list))>>;
    static_assert(integers, "gpuc::indices takes a list of integers");
    if constexpr (integers)
      for (const auto value : list)
        values_.push_back(detail::to_bound(value));
    check(values_);
  }

  template <class = void> indices(std::initializer_list<std::int64_t> list) : values_(list) {
    check(values_);
  }

  GPUC_DETAIL_REFUSE_CONSTRUCTION(indices,
                                  "gpuc::indices takes one container of integers; for iterators or "
                                  "a pointer, give a std::span or gpuc::view(pointer, count)");

  [[nodiscard]] std::size_t size() const { return values_.size(); }
  [[nodiscard]] bool empty() const { return values_.empty(); }
  [[nodiscard]] std::int64_t operator[](std::size_t position) const { return values_[position]; }
  [[nodiscard]] auto begin() const { return values_.begin(); }
  [[nodiscard]] auto end() const { return values_.end(); }

  /// The smallest range that holds all values.
  [[nodiscard]] range bounds() const { return empty() ? range() : range(lowest_, highest_ + 1); }

private:
  friend struct detail::buffers;
  friend struct detail::listed;

  template <class Visit> void for_each_buffer(Visit visit) const { visit(values_); }

  /// The list's type is a parameter so that only a file that makes a list instantiates the
  /// algorithms on it.
  template <class Values> void check(const Values &values) {
    if (values.empty())
      return;
    const auto [lowest, highest] = std::minmax_element(values.begin(), values.end());
    lowest_ = *lowest;
    highest_ = *highest;
    constexpr std::int64_t limit = std::int64_t{1} << 61;
    if (const std::int64_t *far = lowest_ <= -limit ? &*lowest : &*highest;
        *far <= -limit || *far >= limit)
      detail::raise("gpuc::indices: the value at position %lld is beyond 2^%lld; has an unsigned "
                    "index wrapped around?",
                    far - values.data(), 61);
    for (auto value = values.begin(); value != values.end() && stride_ != 1; ++value)
      stride_ = std::gcd(stride_, *value - lowest_);
    stride_ = std::max<std::int64_t>(stride_, 1);

    // A bit for each possible value is quicker than sorting, unless they are far apart.
    const auto possible = static_cast<std::size_t>((highest_ - lowest_) / stride_ + 1);
    if (possible / 64 <= values.size()) {
      Values seen(possible / 64 + 1);
      for (const std::int64_t value : values) {
        const auto number = static_cast<std::size_t>((value - lowest_) / stride_);
        const auto bit = static_cast<std::int64_t>(std::uint64_t{1} << number % 64);
        if ((seen[number / 64] & bit) != 0)
          refuse(values, value);
        seen[number / 64] |= bit;
      }
      return;
    }
    Values sorted = values;
    std::sort(sorted.begin(), sorted.end());
    if (const auto twin = std::adjacent_find(sorted.begin(), sorted.end()); twin != sorted.end())
      refuse(values, *twin);
  }

  template <class Values>
  [[noreturn]] static void refuse(const Values &values, std::int64_t value) {
    const auto first = std::find(values.begin(), values.end(), value);
    detail::throw_error("gpuc::indices: the value " + std::to_string(value) +
                        " is at both positions " + std::to_string(first - values.begin()) +
                        " and " +
                        std::to_string(std::find(first + 1, values.end(), value) - values.begin()) +
                        "; remove the duplicates, or launch over the positions and update with "
                        "gpuc::atomic_add and its kin");
  }

  std::vector<std::int64_t> values_;
  std::int64_t lowest_ = 0;
  std::int64_t highest_ = 0;
  std::int64_t stride_ = 0;
};

namespace detail {

struct listed {
  static std::int64_t at(const indices &list, std::int64_t position) {
    return mark_listed(list[static_cast<std::size_t>(position)], list.lowest_, list.highest_,
                       list.stride_);
  }
};

template <> struct space_traits<indices> {
  static constexpr std::size_t rank = 1;
  using index = std::int64_t;
  static grid<1> to_grid(const indices &list) { return grid<1>(range(list.size())); }
};

} // namespace detail
} // namespace gpuc
