// Data that is divided among the items, and the view for which the user vouches.
#pragma once

#include <gpuc/detail/classic_algorithms.hpp>
#include <gpuc/detail/markers.hpp>
#include <gpuc/view.hpp>

#include <vector>

namespace gpuc {

/// Parts of `size` elements each. The last may be shorter.
class chunks {
public:
  template <class N, std::enable_if_t<detail::is_integer<N>, int> = 0>
  explicit chunks(N size) : size_(detail::to_bound(size)) {
    if (size_ < 1)
      detail::raise("gpuc::chunks: the size is %lld, and must be at least %lld", size_, 1);
  }
  GPUC_DETAIL_REFUSE_CONSTRUCTION(
      chunks, "gpuc::chunks takes one integer, the number of elements in each part");

  [[nodiscard]] std::int64_t size() const { return size_; }

private:
  std::int64_t size_;
};

/// Blocks of a two-dimensional view. Those at its far edges may be smaller.
class tiles {
public:
  template <class M, class N,
            std::enable_if_t<detail::is_integer<M> && detail::is_integer<N>, int> = 0>
  tiles(M rows, N columns) : rows_(detail::to_bound(rows)), columns_(detail::to_bound(columns)) {
    if (rows_ < 1 || columns_ < 1)
      detail::raise("gpuc::tiles: a tile of %lld by %lld elements is empty", rows_, columns_);
  }
  GPUC_DETAIL_REFUSE_CONSTRUCTION(
      tiles, "gpuc::tiles takes two integers, the rows and the columns of each tile");

  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] std::int64_t columns() const { return columns_; }

private:
  std::int64_t rows_;
  std::int64_t columns_;
};

/// A strategy of yours: part `i` of `count` is the `gpuc::range` that `part(i)` returns.
template <class Part> class parts {
public:
  template <class N, std::enable_if_t<detail::is_integer<N>, int> = 0>
  parts(N count, Part part) : count_(range(count).size()), part_(std::move(part)) {}
  GPUC_DETAIL_REFUSE_CONSTRUCTION(
      parts,
      "gpuc::parts takes the number of parts, and a function that returns the gpuc::range of each");

  [[nodiscard]] std::size_t size() const { return count_; }
  range operator()(std::int64_t i) const {
    constexpr bool gives_range = std::is_invocable_r_v<range, const Part &, std::int64_t &>;
    static_assert(
        gives_range,
        "the function of gpuc::parts must take a part's number, and return its gpuc::range");
    if constexpr (gives_range)
      return part_(i);
    else
      return {};
  }

private:
  std::size_t count_;
  Part part_;
};
GPUC_DETAIL_REFUSE_DEDUCTION(class, parts, detail::undeduced,
                             "gpuc::parts takes the number of parts, and then a function that "
                             "returns the gpuc::range of each");

/// Part `i` runs from `offsets[i]` up to `offsets[i + 1]`, as the rows of a sparse matrix do.
template <class Offsets, std::enable_if_t<detail::is_integer<std::decay_t<decltype(*std::begin(
                                              std::declval<const Offsets &>()))>>,
                                          int> = 0>
auto segments(const Offsets &offsets) {
  std::vector<std::int64_t> ends;
  for (const auto offset : offsets)
    // NOLINTNEXTLINE(performance-inefficient-vector-operation): a range need not know its size.
    ends.push_back(detail::to_bound(offset));
  const std::size_t count = ends.empty() ? 0 : ends.size() - 1;
  return parts(count, [ends = std::move(ends)](std::int64_t i) {
    return range(ends[static_cast<std::size_t>(i)], ends[static_cast<std::size_t>(i) + 1]);
  });
}
GPUC_DETAIL_REFUSE(
    segments(...),
    "gpuc::segments takes one container of integers, the offsets at which the parts begin and the "
    "last one ends; for iterators or a pointer, give a std::span or gpuc::view(pointer, count)");

namespace detail {

struct buffers;

class part_table;

/// Whether a region can make its `Division` of that strategy.
template <class Strategy, class Division, class = void>
inline constexpr bool divides =
    std::is_same_v<Division, chunks> && std::is_convertible_v<const Strategy &, chunks>;
template <class Strategy>
inline constexpr bool
    divides<Strategy, part_table, std::void_t<decltype(std::declval<const Strategy &>().size())>> =
        std::is_invocable_r_v<range, const Strategy &, std::int64_t &>;

/// The parts of a strategy, which has been asked once for each, and is not asked again.
class part_table {
public:
  template <class Strategy> part_table(const Strategy &strategy, std::int64_t elements) {
    const std::int64_t count = to_bound(strategy.size());
    if (count >> 56 != 0)
      raise("gpuc::region: the strategy has %lld parts for %lld elements; has an unsigned size "
            "wrapped around?",
            count, elements);
    bool ascends = true;
    for (std::int64_t i = 0; i < count; ++i) {
      const range part = strategy(i);
      if (part.hi < part.lo || part.lo < 0 || part.hi > elements)
        throw_error("gpuc::region: " + describe(i, part) +
                    (part.hi < part.lo
                         ? " ends before it begins"
                         : " lies outside the " + std::to_string(elements) + " elements") +
                    "; check the strategy");
      ascends = ascends && (ranges.empty() || ranges.back().hi <= part.lo);
      ranges.push_back(part);
    }
    if (!ascends)
      refuse_overlap(ranges);
  }

  std::vector<range> ranges;

private:
  // These are templates so that only a file with such a region instantiates what they use.
  template <class Range> static std::string describe(std::int64_t i, Range part) {
    return "part " + std::to_string(i) + ", [" + std::to_string(part.lo) + ", " +
           std::to_string(part.hi) + "),";
  }

  template <class Range> static void refuse_overlap(const std::vector<Range> &ranges) {
    std::vector<const Range *> sorted;
    for (const Range &part : ranges)
      if (part.size() != 0)
        sorted.push_back(&part);
    std::sort(sorted.begin(), sorted.end(), [](const Range *a, const Range *b) {
      return std::pair(a->lo, a) < std::pair(b->lo, b);
    });
    const auto pair = std::adjacent_find(
        sorted.begin(), sorted.end(), [](const Range *a, const Range *b) { return a->hi > b->lo; });
    if (pair != sorted.end())
      throw_error("gpuc::region: " + describe(pair[0] - ranges.data(), *pair[0]) + " and " +
                  describe(pair[1] - ranges.data(), *pair[1]) + " both hold element " +
                  std::to_string(pair[1]->lo) + "; a range does not include its end");
  }
};

constexpr std::int64_t parts_in(std::int64_t elements, std::int64_t size) {
  return elements == 0 ? 0 : (elements - 1) / size + 1;
}

inline void check_part(std::int64_t subscript, std::int64_t count) {
  if (static_cast<std::uint64_t>(subscript) >= static_cast<std::uint64_t>(count))
    raise("gpuc::region: part %lld is out of bounds, as there are %lld", subscript, count);
}

} // namespace detail

/// Gives item `i` the view `r[i]`, which no other item has. Like a view, it does not own the data.
template <class T, class Division = detail::part_table> class region {
public:
  /// `strategy` is `chunks`, `segments`, `parts`, or has the same two members as `parts`.
  template <class Data, class Strategy, detail::if_container<Data> = 0,
            std::enable_if_t<detail::divides<Strategy, Division>, int> = 0>
  region(Data &&data, const Strategy &strategy)
      : data_(contiguous(std::forward<Data>(data))), division_(divide(strategy)),
        count_(count_of(division_)) {}
  GPUC_DETAIL_REFUSE_CONSTRUCTION(
      region, "a gpuc::region takes a contiguous container, or gpuc::view(pointer, count), and "
              "then gpuc::chunks(size), gpuc::segments(offsets) or gpuc::parts(count, function)");

  region(const region &) GPUC_DETAIL_DELETED(
      "a gpuc::region cannot be copied; capture it with [&], and pass it by reference");
  region &operator=(const region &) = delete;
  region(region &&) noexcept = default;
  region &operator=(region &&) noexcept = default;
  ~region() = default;

  /// The number of parts.
  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(count_); }

  /// Where a part lies in the data.
  [[nodiscard]] range bounds(std::int64_t i) const {
    detail::check_part(i, count_);
    if constexpr (std::is_same_v<Division, chunks>) {
      const std::int64_t first = i * division_.size();
      return {first, first + std::min(division_.size(), elements() - first)};
    } else {
      return division_.ranges[static_cast<std::size_t>(i)];
    }
  }

  view<T> operator[](std::int64_t i) const {
    const range part = bounds(i);
    T *first = data_.data() + part.lo;
    const std::int64_t bytes = (part.hi - part.lo) * std::int64_t{sizeof(T)};
    detail::mark_part(first, 1, bytes, bytes, i, i, i);
    return view<T>(first, part.hi - part.lo);
  }
  GPUC_DETAIL_REFUSE(
      operator()(...) const,
      "only a gpuc::region of tiles takes parentheses; write r[i] for a part of this one");

private:
  friend struct detail::buffers;

  template <class Visit> void for_each_buffer(Visit visit) const {
    visit(data_);
    if constexpr (!std::is_same_v<Division, chunks>)
      visit(division_.ranges);
  }

  template <class Data> static view<T> contiguous(Data &&data) {
    const auto count = std::size(data);
    return view<T>(std::forward<Data>(data), count);
  }

  [[nodiscard]] std::int64_t elements() const { return static_cast<std::int64_t>(data_.span()); }

  template <class Strategy> [[nodiscard]] Division divide(const Strategy &strategy) const {
    if constexpr (std::is_same_v<Division, chunks>)
      return strategy;
    else
      return Division(strategy, elements());
  }

  [[nodiscard]] std::int64_t count_of(const Division &division) const {
    if constexpr (std::is_same_v<Division, chunks>)
      return detail::parts_in(elements(), division.size());
    else
      return static_cast<std::int64_t>(division.ranges.size());
  }

  view<T> data_;
  Division division_;
  std::int64_t count_;
};

/// Gives item `(j, i)` the view `r(j, i)`, whose indices start at 0.
template <class T> class region<T, tiles> {
public:
  region(const view<T, 2> &data, tiles size)
      : data_(data), size_(size), counts_{detail::parts_in(extent(0), size.rows()),
                                          detail::parts_in(extent(1), size.columns())} {}
  GPUC_DETAIL_REFUSE_CONSTRUCTION(
      region, "a gpuc::region of tiles takes a row-major view of two dimensions, as in "
              "gpuc::region r(gpuc::view(cells, ny, nx), gpuc::tiles(8, 8))");

  region(const region &) GPUC_DETAIL_DELETED(
      "a gpuc::region cannot be copied; capture it with [&], and pass it by reference");
  region &operator=(const region &) = delete;
  region(region &&) noexcept = default;
  region &operator=(region &&) noexcept = default;
  ~region() = default;

  /// An item for each tile.
  [[nodiscard]] grid<2> space() const { return {counts_[0], counts_[1]}; }

  view<T, 2> operator()(std::int64_t j, std::int64_t i) const {
    detail::check_part(j, counts_[0]);
    detail::check_part(i, counts_[1]);
    const view<T, 2> tile = data_.subview(side(0, j, size_.rows()), side(1, i, size_.columns()));
    constexpr std::int64_t bytes = sizeof(T);
    detail::mark_part(tile.data(), tile.bounds(0).hi, tile.bounds(1).hi * bytes,
                      tile.stride(0) * bytes, j * counts_[1] + i, j, i);
    return tile;
  }
  GPUC_DETAIL_REFUSE(operator()(...) const,
                     "a gpuc::region of tiles takes a tile's row and column, as in r(j, i)");
  GPUC_DETAIL_REFUSE_MEMBER(operator[](std::int64_t) const,
                            "a gpuc::region of tiles takes a tile's row and column, as in r(j, i)");

private:
  friend struct detail::buffers;

  template <class Visit> void for_each_buffer(Visit visit) const { visit(data_); }

  [[nodiscard]] std::int64_t extent(std::size_t d) const {
    return static_cast<std::int64_t>(data_.extent(d));
  }

  [[nodiscard]] range side(std::size_t d, std::int64_t k, std::int64_t size) const {
    const std::int64_t first = data_.bounds(d).lo + k * size;
    return {first, first + std::min(size, data_.bounds(d).hi - first)};
  }

  view<T, 2> data_;
  tiles size_;
  std::int64_t counts_[2];
};

template <class Data, class Strategy>
region(Data &&, const Strategy &)
    -> region<detail::element_of<Data>, std::conditional_t<std::is_same_v<Strategy, chunks> ||
                                                               std::is_same_v<Strategy, tiles>,
                                                           Strategy, detail::part_table>>;
GPUC_DETAIL_REFUSE_DEDUCTION(class, region, detail::undeduced,
                             "a gpuc::region takes a contiguous container and then a strategy, as "
                             "in gpuc::region r(cells, gpuc::chunks(64))");

/// What `assume_disjoint` returns. The front end knows it by name.
template <class T, std::size_t Rank = 1, class Layout = row_major_t>
class disjoint_view : public view<T, Rank, Layout> {
public:
  constexpr disjoint_view() = default;
  explicit disjoint_view(const view<T, Rank, Layout> &data) : view<T, Rank, Layout>(data) {
    detail::mark_vouched(data.data());
  }

  template <class... Slice> [[nodiscard]] auto subview(Slice... slices) const {
    return gpuc::disjoint_view(view<T, Rank, Layout>::subview(slices...));
  }
};

/// A view for which you vouch that items do not race. Its bounds are still checked.
template <class Data, detail::if_container<Data> = 0>
[[nodiscard]] auto assume_disjoint(Data &&data) {
  return disjoint_view(view(std::forward<Data>(data)));
}
GPUC_DETAIL_REFUSE(assume_disjoint(...),
                   "gpuc::assume_disjoint takes one contiguous container, view or scratch; for "
                   "iterators or a pointer, give a std::span or gpuc::view(pointer, count)");

} // namespace gpuc
