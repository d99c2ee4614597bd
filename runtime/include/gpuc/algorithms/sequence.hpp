// The form in which the algorithms take their data, and the checks of their arguments.
//
// Each algorithm comes in two forms. The one *in chunks* gives an item a long stretch to work
// through, which suits a core and its cache. The one *in tiles* gives a team a stretch that fits
// its scratch, which suits a GPU; `cpu-isolated` runs that one too, so that it is tested without a
// card.
#pragma once

#include <gpuc/algorithms/flat.hpp>
#include <gpuc/buffer.hpp>
#include <gpuc/resident.hpp>

namespace gpuc::detail {

/// A kernel that only the CPU runs returns at once if this is set, so that no GPU gets its code.
#ifdef __GPUC_DEVICE__
inline constexpr bool in_device_pass = true;
#else
inline constexpr bool in_device_pass = false;
#endif

#ifdef __GPUC__
static inline bool works_in_tiles() {
  const char *name = __gpuc_device_name();
  return name[0] != 'c' || name[1] != 'p' || name[3] != '\0';
}
#endif

constexpr std::int64_t divide_up(std::int64_t count, std::int64_t each) {
  return (count + each - 1) / each;
}

/// Unlike `std::min`, it takes no references, so a kernel captures no constant for it.
constexpr std::int64_t least(std::int64_t a, std::int64_t b) { return b < a ? b : a; }
constexpr std::int64_t confine(std::int64_t value, std::int64_t lo, std::int64_t hi) {
  return value < lo ? lo : least(value, hi);
}

/// Elements that are numbered from 0.
template <class T, bool Strided = false> struct sequence {
  using value_type = std::remove_cv_t<T>;
  static constexpr bool is_strided = Strided;

  view<T> memory;
  std::int64_t size = 0;
  std::int64_t stride = 1;

  T &operator[](std::int64_t k) const { return memory.data()[Strided ? k * stride : k]; }

  [[nodiscard]] sequence<const T, Strided> constant() const { return {memory, size, stride}; }

  /// In a kernel: the algorithm itself rules out races on these elements, and stays within them.
  void trust() const { detail::trust(memory.data()); }
  /// The same, for a kernel that assigns them all, so that the old ones need not go to the device.
  void trust_overwritten() const {
    trust();
    if constexpr (!Strided)
      detail::mark_overwritten(memory.data());
  }
};

/// As a default argument, this is the place of the program's call.
struct call_site {
  explicit call_site(const char *in_file = __builtin_FILE(), int at_line = __builtin_LINE())
      : file(in_file), line(at_line) {}

  const char *file;
  int line;
};

// The serial and the offloaded forms of these must not share symbols.
#ifdef __GPUC__
inline namespace offloaded {
#else
inline namespace serial {
#endif

/// Elements that are made on the device, and end there.
template <class T> class temporary {
public:
  explicit temporary(std::int64_t size)
      : elements_(static_cast<std::size_t>(size), for_kernels_only()) {}

  [[nodiscard]] sequence<T> all() {
    return {view<T>(elements_), static_cast<std::int64_t>(elements_.size())};
  }

private:
  buffer<T> elements_;
};

/// Names the launches during its life by the program's call of an algorithm.
class named_call {
public:
#ifdef __GPUC__
  named_call(const char *algorithm, const call_site &site) {
    __gpuc_begin_algorithm(algorithm, site.file, site.line);
  }
  ~named_call() { __gpuc_end_algorithm(); }
#else
  named_call(const char *, const call_site &) {}
  ~named_call() {} // NOLINT(modernize-use-equals-default): it would count as unused.
#endif
  named_call(const named_call &) = delete;
  named_call &operator=(const named_call &) = delete;
};

} // inline namespace

/// Only declared. It tells views, and classes that derive from one, from other containers.
template <class T, std::size_t Rank, class Layout>
view<T, Rank, Layout> as_view(const view<T, Rank, Layout> *);
template <class Data, class = void> struct viewed {
  using type = view<element_of<Data>>;
};
template <class Data> struct viewed<Data, decltype(void(detail::as_view(std::declval<Data *>())))> {
  using type = decltype(detail::as_view(std::declval<Data *>()));
};

template <class Data> auto sequence_of(Data &data) {
  using whole = typename viewed<Data>::type;
  using T = typename whole::element_type;
  const whole &all = data;
  return sequence<T, std::is_same_v<typename whole::layout_type, strided_t>>{
      view<T>(all.data(), all.span()), static_cast<std::int64_t>(all.size()), all.stride(0)};
}

template <class Data, bool IsWritten> constexpr bool check_data() {
  using element = element_of<Data>;
  constexpr bool flat = std::is_trivially_destructible_v<element> && !std::is_pointer_v<element>;
  constexpr bool is_row = viewed<std::remove_reference_t<Data>>::type::rank == 1;
  if constexpr (!flat)
    static_assert(flat, "gpuc's algorithms need elements of a flat type: arithmetic types, enums, "
                        "or structs and arrays of those");
  else if constexpr (std::is_array_v<element>)
    static_assert(!std::is_array_v<element>,
                  "gpuc's algorithms cannot copy an element that is a C array; use a std::array");
  else if constexpr (!is_row)
    static_assert(is_row, "gpuc's algorithms take views of one dimension; give them a subview, or "
                          "gpuc::view(v.data(), v.size()) if v has no gaps");
  else if constexpr (IsWritten && std::is_const_v<element>)
    static_assert(!std::is_const_v<element>,
                  "this algorithm writes the data that it is given as const; give it a container "
                  "that is not const, and an input before an output");
  else if constexpr (IsWritten && !is_borrowed<Data>)
    static_assert(is_borrowed<Data>, "this algorithm would write its result into a temporary "
                                     "container; give it one that has a name");
  else
    return true;
  return false;
}

template <class F, class... Argument> constexpr bool check_function() {
  constexpr bool object = std::is_class_v<std::remove_reference_t<F>>;
  constexpr bool callable = is_callable<F, types<Argument...>>;
  if constexpr (!object)
    static_assert(object, "the operator, predicate or comparison must be a lambda or a function "
                          "object; wrap a function in one");
  else
    static_assert(callable,
                  "the operator, predicate or comparison cannot be called with these elements; a "
                  "predicate takes one and the others two, by value or by const reference, and "
                  "elements without operator< or operator+ need one to be given");
  return object && callable;
}

/// Checks a predicate or a comparison.
template <class F, class... Argument> constexpr bool check_test() {
  if constexpr (detail::check_function<F, Argument...>()) {
    constexpr bool decides = std::is_constructible_v<bool, std::invoke_result_t<F &, Argument...>>;
    static_assert(decides, "the predicate or comparison must return a bool");
    return decides;
  }
  return false;
}

/// An integer may change its sign's meaning, as counts do that become `std::size_t` offsets.
template <class From, class To> constexpr bool loses_digits() {
  if constexpr (std::is_integral_v<From> && std::is_integral_v<To>)
    return sizeof(To) < sizeof(From) || (std::is_same_v<To, bool> && !std::is_same_v<From, bool>);
  else
    return narrows<From, To>;
}

template <class From, class To> constexpr bool check_conversion() {
  constexpr bool converts = std::is_convertible_v<const From &, To>;
  if constexpr (!converts)
    static_assert(converts, "the input's elements cannot be converted to the output's");
  else
    static_assert(!loses_digits<From, To>(),
                  "the output's type would narrow the input's elements; give it a wider one");
  return converts && !loses_digits<From, To>();
}

template <class In, class Out> constexpr bool check_input_and_output() {
  if constexpr (detail::check_data<In, false>())
    if constexpr (detail::check_data<Out, true>())
      return detail::check_conversion<std::remove_cv_t<element_of<In>>,
                                      std::remove_cv_t<element_of<Out>>>();
  return false;
}

/// `cause` has up to two `%lld`.
template <class = void>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(const char *algorithm, const char *cause,
                                                   long long first = 0, long long second = 0) {
  char format[256];
  std::snprintf(format, sizeof format, "gpuc::%s: %s", algorithm, cause);
  detail::raise(format, first, second);
}

template <class Data> auto input_of(Data &data) { return detail::sequence_of(data).constant(); }

template <class Data> auto output_of(const char *algorithm, Data &data) {
  const auto out = detail::sequence_of(data);
  if (out.stride == 0 && out.size > 1)
    detail::refuse(algorithm, "the view to write has the stride 0, so its %lld elements are one",
                   out.size);
  return out;
}

enum class overlap { none, same_start, other };

template <class A, class B> overlap overlap_of(const A &a, const B &b) {
  constexpr std::int64_t a_bytes = sizeof(a[0]), b_bytes = sizeof(b[0]);
  const auto ahead = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(b.memory.data()) -
                                               reinterpret_cast<std::uintptr_t>(a.memory.data()));
  if (a.size == 0 || b.size == 0 || ahead >= static_cast<std::int64_t>(a.memory.span()) * a_bytes ||
      -ahead >= static_cast<std::int64_t>(b.memory.span()) * b_bytes)
    return overlap::none;
  const std::int64_t pitch = a.stride * a_bytes;
  if (pitch == 0 || pitch != b.stride * b_bytes)
    return overlap::other;
  if (ahead == 0 && std::is_same_v<typename A::value_type, typename B::value_type>)
    return overlap::same_start;
  // Two columns of one matrix.
  const std::int64_t gap = (ahead % pitch + pitch) % pitch;
  return gap >= a_bytes && gap + b_bytes <= pitch ? overlap::none : overlap::other;
}

/// Whether the output is the input. Any other overlap is an error.
template <class In, class Out>
bool is_in_place(const char *algorithm, const In &in, const Out &out) {
  const overlap found = detail::overlap_of(in, out);
  if (found == overlap::other)
    detail::refuse(algorithm, "the output overlaps the input, but is not the same elements; write "
                              "to the input itself, or to other memory");
  return found == overlap::same_start;
}

template <class From, class To>
static void copy_elements(const From &from, const To &to, std::int64_t count) {
  gpuc::parallel_for(count, [&](std::int64_t k) { detail::put(to[k], from[k]); });
}

} // namespace gpuc::detail
