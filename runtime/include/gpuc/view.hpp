// A non-owning, multi-dimensional view. The front end knows the members `data_` and `span_`.
#pragma once

#include <gpuc/detail/markers.hpp>
#include <gpuc/error.hpp>
#include <gpuc/space.hpp>

#include <utility>
#include <vector> // It declares `std::data` and `std::size`, without the streams of <iterator>.

namespace gpuc {

/// The last index is contiguous.
struct row_major_t {};
inline constexpr row_major_t row_major{};

/// The first index is contiguous.
struct column_major_t {};
inline constexpr column_major_t column_major{};

/// No index need be contiguous.
struct strided_t {};

/// For each dimension, the distance in elements between neighbours.
template <std::size_t Rank> struct strides {
  std::int64_t values[Rank];
  template <class... N,
            std::enable_if_t<sizeof...(N) == Rank && (detail::is_integer<N> && ...), int> = 0>
  constexpr explicit strides(N... steps) : values{static_cast<std::int64_t>(steps)...} {}
  GPUC_DETAIL_REFUSE_CONSTRUCTION(strides,
                                  "gpuc::strides takes one integer for each dimension of the view");
};
template <class... N> strides(N...) -> strides<sizeof...(N)>;

/// In `subview`, a whole dimension.
struct all_t {};
inline constexpr all_t all{};

template <class T, std::size_t Rank = 1, class Layout = row_major_t> class view;

namespace detail {

template <class... E>
inline constexpr bool are_extents = ((is_integer<E> || std::is_same_v<E, range>) && ...);

/// Whether these name a part of a view, and leave it a dimension.
template <std::size_t Rank, class... Slice>
inline constexpr bool are_slices =
    sizeof...(Slice) == Rank && !(is_integer<Slice> && ...) &&
    ((std::is_same_v<Slice, all_t> || std::is_convertible_v<Slice, range>) && ...);

template <class T> inline constexpr bool is_view = false;
template <class T, std::size_t Rank, class Layout>
inline constexpr bool is_view<view<T, Rank, Layout>> = true;

/// An accessor: a view that is valid only while it lives.
template <class T, class = void> inline constexpr bool is_lent = false;
template <class T> inline constexpr bool is_lent<T, std::void_t<typename T::lent_view>> = true;

/// The elements of a pointer or of a contiguous container.
template <class Source> constexpr auto *first_element(Source &source) {
  if constexpr (std::is_pointer_v<Source>)
    return source;
  else
    return std::data(source);
}

template <class Source, class = void> struct source_traits {};
template <class T> struct source_traits<T *> {
  using element = T;
};
template <class T> struct source_traits<T *const> {
  using element = T;
};
template <class Container>
struct source_traits<Container, std::void_t<decltype(std::size(std::declval<Container &>())),
                                            decltype(std::data(std::declval<Container &>()))>> {
  using element = std::remove_pointer_t<decltype(std::data(std::declval<Container &>()))>;
};

template <class Source>
using element_of = typename source_traits<std::remove_reference_t<Source>>::element;

template <class T, class = void> inline constexpr bool is_container = false;
template <class T>
inline constexpr bool is_container<T, std::void_t<element_of<T>>> = !std::is_pointer_v<T>;

/// It also keeps the algorithms' names from catching calls that are meant for the standard
/// library's.
template <class Data>
using if_container = std::enable_if_t<is_container<std::remove_reference_t<Data>>, int>;

/// Whether the elements outlive the argument. Those of a temporary vector do not.
template <class Source>
inline constexpr bool is_borrowed =
    std::is_lvalue_reference_v<Source> || std::is_pointer_v<Source> ||
    std::is_same_v<element_of<Source>, element_of<const Source>>;

} // namespace detail

template <class T, std::size_t Rank, class Layout> class view {
  static_assert(Rank >= 1, "a gpuc::view has at least one dimension");

  template <class Source, class... E>
  using if_source =
      std::enable_if_t<std::is_convertible_v<detail::element_of<Source> (*)[], T (*)[]> &&
                           sizeof...(E) == Rank && detail::are_extents<E...>,
                       int>;

public:
  using element_type = T;
  using value_type = std::remove_cv_t<T>;
  using layout_type = Layout;
  static constexpr std::size_t rank = Rank;

  constexpr view() = default;

  /// All of a container, in one dimension.
  template <class Container, if_source<Container, int> = 0,
            class = decltype(std::size(std::declval<Container &>())),
            std::enable_if_t<!detail::is_view<std::decay_t<Container>> &&
                                 !detail::is_lent<std::decay_t<Container>>,
                             int> = 0>
  constexpr view(Container &&container)
      : view(std::forward<Container>(container), std::size(container)) {}

  /// Each extent is an integer, or a `range` to give the dimension a lower bound.
  template <class Source, class... E, if_source<Source, E...> = 0>
  constexpr view(Source &&source, E... extents) {
    set_extents(extents...);
    std::int64_t step = 1;
    for (std::size_t k = 0; k < Rank; ++k) {
      const std::size_t d = std::is_same_v<Layout, column_major_t> ? k : Rank - 1 - k;
      strides_[d] = step;
      step = checked_product(step, extents_[d]);
    }
    attach(std::forward<Source>(source));
  }

  template <class Source, class... E, if_source<Source, E...> = 0>
  constexpr view(Source &&source, Layout, E... extents)
      : view(std::forward<Source>(source), extents...) {}

  template <class Source, class... E, if_source<Source, E...> = 0>
  constexpr view(Source &&source, const strides<Rank> &steps, E... extents) {
    static_assert(
        std::is_same_v<Layout, strided_t>,
        "only a strided view takes gpuc::strides; leave its template arguments to be deduced");
    set_extents(extents...);
    for (std::size_t d = 0; d < Rank; ++d) {
      if (steps.values[d] < 0)
        detail::raise("gpuc::view: dimension %lld has the negative stride %lld", d,
                      steps.values[d]);
      strides_[d] = steps.values[d];
    }
    attach(std::forward<Source>(source));
  }

  /// Adds `const`, or forgets which index is contiguous.
  template <
      class U, class From,
      std::enable_if_t<std::is_convertible_v<U (*)[], T (*)[]> &&
                           (std::is_same_v<From, Layout> || std::is_same_v<Layout, strided_t>),
                       int> = 0>
  constexpr view(const view<U, Rank, From> &other) : data_(other.data_), span_(other.span_) {
    for (std::size_t d = 0; d < Rank; ++d) {
      lower_[d] = other.lower_[d];
      extents_[d] = other.extents_[d];
      strides_[d] = other.strides_[d];
    }
  }

  /// Clang warns if the view outlives the accessor.
  template <class Accessor,
            std::enable_if_t<
                std::is_convertible_v<typename std::decay_t<Accessor>::lent_view, view>, int> = 0>
  constexpr view(Accessor &&accessor
#ifdef __clang__
                 [[clang::lifetimebound]]
#endif
                 )
      : view(static_cast<const typename std::decay_t<Accessor>::lent_view &>(accessor)) {
  }

  GPUC_DETAIL_REFUSE_CONSTRUCTION(
      view,
      "a gpuc::view takes a contiguous container or a pointer, and one integer or gpuc::range for "
      "each of its dimensions; the elements must have its type, which must be const if they are");

  template <class... I> constexpr T &operator()(I... index) const {
    constexpr bool fits = sizeof...(I) == Rank && (detail::is_integer<I> && ...);
    static_assert(fits, "a gpuc::view takes one integer for each of its dimensions");
    if constexpr (fits)
      return element(std::make_index_sequence<Rank>{}, static_cast<std::int64_t>(index)...);
    else
      return *data_;
  }

  template <class I>
  GPUC_DETAIL_REFUSED_IF(Rank != 1,
                         "a gpuc::view of several dimensions takes its indices in parentheses, as "
                         "in v(j, i); for a row, write v.subview(j, gpuc::all)")
  constexpr T &operator[](I index) const {
    return (*this)(index);
  }
#ifdef __cpp_multidimensional_subscript
  template <class I, class K, class... E>
  auto operator[](I, K, E...) const
      GPUC_DETAIL_DELETED("a gpuc::view takes several indices in parentheses, as in v(j, i)");
#endif

  /// The element at the lower bounds.
  [[nodiscard]] constexpr T *data() const { return data_; }

  /// The number of elements from `data()` to the last one, gaps included.
  [[nodiscard]] constexpr std::size_t span() const { return span_; }

  [[nodiscard]] constexpr std::size_t size() const {
    std::size_t elements = 1;
    for (std::size_t d = 0; d < Rank; ++d)
      elements *= extent(d);
    return elements;
  }

  [[nodiscard]] constexpr bool empty() const { return span_ == 0; }

  [[nodiscard]] constexpr std::size_t extent(std::size_t d) const {
    return static_cast<std::size_t>(extents_[dimension(d)]);
  }

  /// The valid indices of a dimension.
  [[nodiscard]] constexpr range bounds(std::size_t d) const {
    return {lower_[dimension(d)], lower_[d] + extents_[d]};
  }

  [[nodiscard]] constexpr std::int64_t stride(std::size_t d) const {
    return dimension(d) == contiguous_dimension ? 1 : strides_[d];
  }

  /// Iterators, for a view that is one contiguous run.
  [[nodiscard]] constexpr T *begin() const {
    static_assert(
        Rank == 1 && contiguous_dimension == 0,
        "only a contiguous 1-D view has iterators; index this one, or take a subview of one row");
    return detail::mark_array(data_, sizeof(T), span_ * sizeof(T));
  }
  [[nodiscard]] constexpr T *end() const { return begin() + span_; }

  /// A part of this view. An integer drops its dimension, a `range` narrows it and numbers it from
  /// 0, and `all` keeps it as it is.
  template <class... Slice, std::enable_if_t<detail::are_slices<Rank, Slice...>, int> = 0>
  [[nodiscard]] constexpr auto subview(Slice... slices) const {
    constexpr bool kept[] = {!detail::is_integer<Slice>...};
    constexpr std::size_t new_rank = (std::size_t{!detail::is_integer<Slice>} + ...);
    constexpr bool same_layout = contiguous_dimension < Rank && kept[contiguous_dimension % Rank];
    using same = std::conditional_t<new_rank == 1, row_major_t, Layout>;
    view<T, new_rank, std::conditional_t<same_layout, same, strided_t>> part;

    std::size_t from = 0, to = 0;
    std::int64_t first = 0;
    const auto take = [&](auto slice) {
      const range wanted = to_range(slice, from);
      const range valid = bounds(from);
      if (wanted.lo < valid.lo || wanted.hi > valid.hi || wanted.hi < wanted.lo)
        detail::raise("gpuc::view: the subview [%lld, %lld) lies outside its dimension", wanted.lo,
                      wanted.hi);
      first += (wanted.lo - valid.lo) * stride(from);
      if constexpr (!detail::is_integer<decltype(slice)>) {
        part.lower_[to] = std::is_same_v<decltype(slice), all_t> ? valid.lo : 0;
        part.extents_[to] = wanted.hi - wanted.lo;
        part.strides_[to++] = stride(from);
      }
      ++from;
    };
    (take(slices), ...);
    part.span_ = part.measure();
    part.data_ = data_ + (part.span_ == 0 ? 0 : first);
    return part;
  }
  GPUC_DETAIL_REFUSE_MEMBER(subview(...) const,
                            "subview takes an integer, a gpuc::range or gpuc::all for each "
                            "dimension, and not only integers; for one element, write v(j, i)");

private:
  template <class, std::size_t, class> friend class view;

  static constexpr std::size_t contiguous_dimension = std::is_same_v<Layout, row_major_t> ? Rank - 1
                                                      : std::is_same_v<Layout, column_major_t>
                                                          ? 0
                                                          : Rank;

  static constexpr std::size_t dimension(std::size_t d) {
    if (d >= Rank)
      detail::raise("gpuc::view: there is no dimension %lld; the last is %lld",
                    static_cast<long long>(d), Rank - 1);
    return d;
  }

  template <class Slice> [[nodiscard]] constexpr range to_range(Slice slice, std::size_t d) const {
    if constexpr (std::is_same_v<Slice, all_t>)
      return bounds(d);
    else if constexpr (detail::is_integer<Slice>)
      return {slice, static_cast<std::int64_t>(slice) + 1};
    else
      return slice;
  }

  template <std::size_t... D, class... I>
  [[nodiscard]] constexpr T &element(std::index_sequence<D...>, I... index) const {
    T *found = data_ + (((index - lower_[D]) * stride(D)) + ...);
    // The compiler knows `span_` as the buffer's size, and then checks an index only once.
    constexpr bool is_run = Rank == 1 && contiguous_dimension == 0;
    ((found = detail::mark_element(found, sizeof(T),
                                   is_run ? static_cast<std::int64_t>(span_) : extents_[D],
                                   index - lower_[D], Rank == 1 ? -1 : std::int64_t{D})),
     ...);
    return *found;
  }

  static constexpr std::int64_t checked_product(std::int64_t a, std::int64_t b) {
    std::int64_t product = 0;
    if (__builtin_mul_overflow(a, b, &product) || product >> 60 != 0)
      detail::raise("gpuc::view: %lld times %lld elements are too many", a, b);
    return product;
  }

  template <class... E> constexpr void set_extents(E... extents) {
    const range axes[] = {range(extents)...};
    for (std::size_t d = 0; d < Rank; ++d) {
      if (axes[d].hi < axes[d].lo)
        detail::raise("gpuc::view: the extent [%lld, %lld) is negative", axes[d].lo, axes[d].hi);
      lower_[d] = axes[d].lo;
      extents_[d] = axes[d].hi - axes[d].lo;
    }
  }

  [[nodiscard]] constexpr std::size_t measure() const {
    std::int64_t last = 0;
    for (std::size_t d = 0; d < Rank; ++d) {
      if (extents_[d] == 0)
        return 0;
      last += checked_product(extents_[d] - 1, strides_[d]);
    }
    return static_cast<std::size_t>(last) + 1;
  }

  template <class Source> constexpr void attach(Source &&source) {
    static_assert(detail::is_borrowed<Source>,
                  "a gpuc::view of a temporary container would dangle; give the container a name");
    data_ = detail::first_element(source);
    span_ = measure();
    if constexpr (!std::is_pointer_v<std::remove_reference_t<Source>>) {
      const auto available = static_cast<std::size_t>(std::size(source));
      if constexpr (detail::is_view<std::decay_t<Source>>)
        if (source.span() != available)
          detail::raise("gpuc::view: cannot reshape a view of %lld elements that are spread over "
                        "%lld",
                        available, source.span());
      if (span_ > available)
        detail::raise("gpuc::view: the extents need %lld elements, but the container has %lld",
                      span_, available);
    }
  }

  T *data_ = nullptr;
  std::size_t span_ = 0;
  std::int64_t lower_[Rank] = {};
  std::int64_t extents_[Rank] = {};
  std::int64_t strides_[Rank] = {};
};

template <class Container, std::enable_if_t<!detail::is_view<std::decay_t<Container>> &&
                                                !detail::is_lent<std::decay_t<Container>>,
                                            int> = 0>
view(Container &&) -> view<detail::element_of<Container>>;

template <class Source, class First, class... E,
          std::enable_if_t<detail::are_extents<First, E...>, int> = 0>
view(Source &&, First, E...) -> view<detail::element_of<Source>, 1 + sizeof...(E)>;

template <class Source, class... E>
view(Source &&, row_major_t, E...) -> view<detail::element_of<Source>, sizeof...(E)>;

template <class Source, class... E>
view(Source &&, column_major_t, E...)
    -> view<detail::element_of<Source>, sizeof...(E), column_major_t>;

template <class Source, std::size_t Rank, class... E>
view(Source &&, const strides<Rank> &, E...) -> view<detail::element_of<Source>, Rank, strided_t>;

GPUC_DETAIL_REFUSE_DEDUCTION(
    class, view, detail::undeduced,
    "a gpuc::view takes a contiguous container or a pointer, then any layout or gpuc::strides, and "
    "then an integer or a gpuc::range for each dimension, as in gpuc::view(cells, ny, nx)");

} // namespace gpuc
