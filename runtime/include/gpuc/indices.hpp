// A space over a list of distinct integers.
#pragma once

#include <gpuc/detail/markers.hpp>
#include <gpuc/error.hpp>
#include <gpuc/space.hpp>

#include <algorithm>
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
    static_assert(detail::is_integer<std::decay_t<decltype(*std::begin(list))>>,
                  "gpuc::indices takes a list of integers");
    for (const auto value : list)
      values_.push_back(detail::to_bound(value));
    check();
  }

  template <class = void> indices(std::initializer_list<std::int64_t> list) : values_(list) {
    check();
  }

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

  /// A template, as its callers are, so that only a file that uses it compiles `std::sort`.
  template <class = void> void check() {
    if (values_.empty())
      return;
    const auto [lowest, highest] = std::minmax_element(values_.begin(), values_.end());
    lowest_ = *lowest;
    highest_ = *highest;
    constexpr std::int64_t limit = std::int64_t{1} << 61;
    if (const std::int64_t *far = lowest_ <= -limit ? &*lowest : &*highest;
        *far <= -limit || *far >= limit)
      detail::raise("gpuc::indices: the value at position %lld is beyond 2^%lld; has an unsigned "
                    "index wrapped around?",
                    far - values_.data(), 61);
    for (auto value = values_.begin(); value != values_.end() && stride_ != 1; ++value)
      stride_ = std::gcd(stride_, *value - lowest_);
    stride_ = std::max<std::int64_t>(stride_, 1);

    // A bit for each possible value is quicker than sorting, unless they are far apart.
    const auto possible = static_cast<std::size_t>((highest_ - lowest_) / stride_ + 1);
    if (possible / 64 <= values_.size()) {
      std::vector<bool> seen(possible);
      for (const std::int64_t value : values_) {
        auto bit = seen[static_cast<std::size_t>((value - lowest_) / stride_)];
        if (bit)
          refuse(value);
        bit = true;
      }
      return;
    }
    std::vector<std::int64_t> sorted = values_;
    std::sort(sorted.begin(), sorted.end());
    if (const auto twin = std::adjacent_find(sorted.begin(), sorted.end()); twin != sorted.end())
      refuse(*twin);
  }

  [[noreturn]] void refuse(std::int64_t value) const {
    const auto first = std::find(begin(), end(), value);
    detail::throw_error("gpuc::indices: the value " + std::to_string(value) +
                        " is at both positions " + std::to_string(first - begin()) + " and " +
                        std::to_string(std::find(first + 1, end(), value) - begin()) +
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
