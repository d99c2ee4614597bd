// An array that lives wherever it was last used. The front end knows `data_` and `size_`.
#pragma once

#include <gpuc/accessor.hpp>

#include <new>

namespace gpuc {

/// Makes a `buffer` of zero bytes, at less cost than writing them.
struct uninitialized_t {};
inline constexpr uninitialized_t uninitialized{};

namespace detail {

/// Makes an uninitialised `buffer` that only kernels use.
struct for_kernels_only {};

template <class Part>
using if_part = std::enable_if_t<
    std::is_same_v<Part, all_t> || std::is_same_v<Part, range> || is_container<const Part>, int>;

} // namespace detail

#ifdef __GPUC__
inline namespace offloaded {
#else
inline namespace serial {
#endif

/// An array for kernels and for the host. It has pages of its own, so none of it moves until the
/// other side uses it, however small it is. Nothing comes back when it ends.
template <class T> class buffer {
  static_assert(std::is_trivially_destructible_v<T> && !std::is_pointer_v<T> && !std::is_const_v<T>,
                "the elements of a gpuc::buffer must be flat, and not const");

public:
  using value_type = T;

  buffer() = default;

  /// Nothing moves, and the host's side stays untouched, until something has been written.
  buffer(std::size_t count, uninitialized_t) : buffer() {
    allocate(count);
#ifndef __GPUC__
    if (count != 0)
      __builtin_memset(static_cast<void *>(data_), 0, count * sizeof(T));
#endif
    claim(detail::claim_kind::blank_paged_buffer);
  }

  buffer(std::size_t count, detail::for_kernels_only) : buffer() {
    allocate(count);
    claim(detail::claim_kind::temporary);
  }

  explicit buffer(std::size_t count, const T &value = T()) : buffer() {
    allocate(count);
    for (std::size_t k = 0; k < count; ++k)
      ::new (static_cast<void *>(data_ + k)) T(value);
    claim(detail::claim_kind::paged_buffer);
  }

  /// A copy of a container, or of what an accessor lends.
  template <
      class Container,
      std::enable_if_t<std::is_same_v<const detail::element_of<const Container>, const T>, int> = 0,
      class = decltype(std::size(std::declval<const Container &>()))>
  explicit buffer(const Container &values) : buffer() {
    allocate(std::size(values));
    T *next = data_;
    for (const T &value : values)
      ::new (static_cast<void *>(next++)) T(value);
    claim(detail::claim_kind::paged_buffer);
  }

  GPUC_DETAIL_REFUSE_CONSTRUCTION(
      buffer,
      "a gpuc::buffer takes a count, a count and a value, or a contiguous container with elements "
      "of its type; for iterators or a pointer, give a std::span or gpuc::view(pointer, count)");

  buffer(const buffer &)
      GPUC_DETAIL_DELETED("a gpuc::buffer cannot be copied; capture it with [&], pass it by "
                          "reference, or take a gpuc::view of it");
  buffer &operator=(const buffer &) GPUC_DETAIL_DELETED(
      "a gpuc::buffer cannot be copied; move or swap it, or copy its elements in a kernel");

  buffer(buffer &&other) noexcept { swap(other); }
  buffer &operator=(buffer &&other) noexcept {
    buffer(std::move(other)).swap(*this);
    return *this;
  }

  ~buffer() {
#ifdef __GPUC__
    if (claim_)
      __gpuc_discard(claim_);
#endif
#ifdef __cpp_sized_deallocation
    ::operator delete(data_, bytes_for(size_), alignment);
#else
    ::operator delete(data_, alignment);
#endif
  }

  void swap(buffer &other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(claim_, other.claim_);
  }
  friend void swap(buffer &one, buffer &other) noexcept { one.swap(other); }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  [[nodiscard]] T *data() { return data_; }
  [[nodiscard]] const T *data() const { return data_; }

  [[nodiscard]] T *begin() { return data_; }
  [[nodiscard]] const T *begin() const { return data_; }
  [[nodiscard]] T *end() { return data_ + size_; }
  [[nodiscard]] const T *end() const { return data_ + size_; }
  T &operator[](std::size_t index) { return data_[index]; }
  const T &operator[](std::size_t index) const { return data_[index]; }

  /// As those of `resident`. A part is a `range` of indices, or a view into the buffer.
  template <class Part = all_t, detail::if_part<Part> = 0>
  [[nodiscard]] auto read(const Part &part = all) const {
    const auto lent = select(view<const T>(*this), part);
    return accessor<detail::constant_view_of<decltype(lent)>>(lent, detail::host_access::read);
  }
  template <class Part = all_t, detail::if_part<Part> = 0>
  [[nodiscard]] auto write(const Part &part = all) {
    auto lent = select(view<T>(*this), part);
    return accessor<decltype(lent)>(lent, detail::host_access::write);
  }
  template <class Part = all_t, detail::if_part<Part> = 0>
  [[nodiscard]] auto overwrite(const Part &part = all) {
    auto lent = select(view<T>(*this), part);
    return accessor<decltype(lent)>(lent, detail::host_access::overwrite);
  }

  // With `volatile`, these lose to those above in a call without arguments too.
  GPUC_DETAIL_REFUSE_MEMBER(
      read(...) const volatile,
      "the read of a gpuc::buffer takes nothing, a gpuc::range or a view into the buffer");
  GPUC_DETAIL_REFUSE_MEMBER(write(...) const volatile,
                            "the write of a gpuc::buffer takes nothing, a gpuc::range or a view "
                            "into the buffer, which must not be const");
  GPUC_DETAIL_REFUSE_MEMBER(overwrite(...) const volatile,
                            "the overwrite of a gpuc::buffer takes nothing, a gpuc::range or a "
                            "view into the buffer, which must not be const");

private:
  static constexpr std::size_t page = 4096;
  static constexpr auto alignment = std::align_val_t{alignof(T) > page ? alignof(T) : page};

  static std::size_t bytes_for(std::size_t count) {
    return (count * sizeof(T) + page - 1) / page * page;
  }

  void allocate(std::size_t count) {
    if (count > (std::size_t{1} << 56) / sizeof(T))
      detail::raise("gpuc::buffer: no memory holds %lld elements of %lld bytes",
                    static_cast<long long>(count), sizeof(T));
    if (count != 0)
      data_ = static_cast<T *>(::operator new(bytes_for(count), alignment));
    size_ = count;
  }

  void claim([[maybe_unused]] detail::claim_kind kind) {
#ifdef __GPUC__
    if (size_ != 0)
      claim_ = __gpuc_claim(data_, size_ * sizeof(T), false, kind);
#endif
  }

  template <class Whole, class Part> auto select(const Whole &whole, const Part &part) const {
    if constexpr (std::is_same_v<Part, all_t> || std::is_same_v<Part, range>) {
      return whole.subview(part);
    } else {
      const auto given = view(part);
      const std::size_t first = (reinterpret_cast<std::uintptr_t>(given.data()) -
                                 reinterpret_cast<std::uintptr_t>(data_)) /
                                sizeof(T);
      if (!given.empty() && (first > size_ || given.span() > size_ - first))
        detail::throw_error("gpuc::buffer: the view for an accessor lies outside this buffer");
      return given;
    }
  }

  T *data_ = nullptr;
  std::size_t size_ = 0;
  void *claim_ = nullptr;
};

template <class Container>
buffer(const Container &) -> buffer<std::remove_const_t<detail::element_of<const Container>>>;
GPUC_DETAIL_REFUSE_DEDUCTION(
    class, buffer, detail::undeduced,
    "a gpuc::buffer needs the type of its elements, as in gpuc::buffer<double> b(n), unless it "
    "gets a count and a value, or a container to copy");

} // inline namespace

namespace detail {

template <class T> inline constexpr bool is_buffer = false;
template <class T> inline constexpr bool is_buffer<buffer<T>> = true;

} // namespace detail
} // namespace gpuc
