// Keeping data on the device between launches.
#pragma once

#include <gpuc/accessor.hpp>
#include <gpuc/buffer.hpp>
#include <gpuc/detail/members.hpp>

namespace gpuc {
namespace detail {

/// Whether `T` holds its elements within itself, as a `std::array` does and a vector does not.
template <class T, class = void> inline constexpr bool is_fixed_array = std::is_array_v<T>;
template <class T>
inline constexpr bool is_fixed_array<T, std::void_t<decltype(std::tuple_size<T>::value)>> = true;

template <class T> constexpr bool holds_containers() {
  if constexpr (!is_container<T>)
    return false;
  else if constexpr (is_fixed_array<std::remove_cv_t<T>>)
    return holds_containers<element_of<T>>();
  else
    return true;
}

template <class T> constexpr bool has_flat_elements() {
  if constexpr (is_container<T>)
    return std::is_trivially_destructible_v<element_of<T>> && !holds_containers<element_of<T>>();
  else
    return false;
}

/// Reaches the buffers that `indices` and `region` keep to themselves.
struct buffers {
  template <class Owner, class Visit>
  static auto for_each(const Owner &owner, Visit visit) -> decltype(owner.for_each_buffer(visit)) {
    owner.for_each_buffer(visit);
  }
};

template <class T, class = void> inline constexpr bool has_buffers = false;
template <class T>
inline constexpr bool has_buffers<T, decltype(buffers::for_each(std::declval<T &>(), 0))> = true;

} // namespace detail

#ifdef __GPUC__
inline namespace offloaded {
#else
inline namespace serial {
#endif

/// Keeps the elements of containers, or of all the containers in an object, on the device until it
/// ends, even while code runs that gpuc has not compiled. The host may still use them in any way;
/// `read`, `write` and `overwrite` move a part ahead of that.
class resident {
public:
  /// The last parameter gives each source file an instance of its own.
  template <class... Data, bool (*Catches)() = detail::catches_within_resident>
  explicit resident(Data &&...data) {
    constexpr bool have_sizes = ((std::is_class_v<std::remove_reference_t<Data>> ||
                                  detail::is_container<std::remove_reference_t<Data>>) &&
                                 ...);
    static_assert(have_sizes,
                  "gpuc::resident takes vectors, spans, views, arrays, and objects that hold "
                  "those; for a pointer, give it a gpuc::view(pointer, count)");
    [[maybe_unused]] keeper keep{claims_, Catches()};
    if constexpr (have_sizes)
      (keep.argument(std::forward<Data>(data)), ...);
  }

  resident(const resident &) GPUC_DETAIL_DELETED("a gpuc::resident cannot be copied; pass it by "
                                                 "reference, and let a kernel use the data itself");
  resident &operator=(const resident &) = delete;

  /// The current elements of a container or of a view.
  template <class Data, detail::if_container<Data> = 0> [[nodiscard]] auto read(Data &&data) const {
    return accessor<detail::constant_view_of<Data>>(view(data), detail::host_access::read);
  }

  /// The current elements; changes reach the device when the accessor ends.
  template <class Data, detail::if_container<Data> = 0>
  [[nodiscard]] auto write(Data &&data) const {
    return accessor<decltype(view(data))>(view(data), detail::host_access::write);
  }

  /// As `write`, for a host that assigns every element: nothing is fetched.
  template <class Data, detail::if_container<Data> = 0>
  [[nodiscard]] auto overwrite(Data &&data) const {
    return accessor<decltype(view(data))>(view(data), detail::host_access::overwrite);
  }

  GPUC_DETAIL_REFUSE_MEMBER(read(...) const,
                            "the read of a gpuc::resident takes one container or view, as in "
                            "keep.read(cells); for a part, give it a subview");
  GPUC_DETAIL_REFUSE_MEMBER(write(...) const,
                            "the write of a gpuc::resident takes one container or view, as in "
                            "keep.write(cells); for a part, give it a subview");
  GPUC_DETAIL_REFUSE_MEMBER(overwrite(...) const,
                            "the overwrite of a gpuc::resident takes one container or view, as in "
                            "keep.overwrite(cells); for a part, give it a subview");

private:
  struct keeper {
    detail::claim_handles &claims;
    bool launches_wait;

    template <class Data> void argument(Data &&data) {
      using type = std::remove_reference_t<Data>;
      if constexpr (detail::has_buffers<Data> || !detail::is_container<type>) {
        static_assert(std::is_lvalue_reference_v<Data>, "a temporary cannot be made resident");
        (*this)(data);
      } else {
        static_assert(detail::is_borrowed<Data>, "a temporary container cannot be made resident");
        container(data);
      }
    }

    template <class Data> void container(Data &data) {
      using element = detail::element_of<Data>;
      if constexpr (detail::holds_containers<element>()) {
        for (auto &inner : data)
          argument(inner);
      } else if constexpr (!std::is_trivially_destructible_v<element>) {
        (*this)(data);
      } else if constexpr (!detail::is_buffer<std::remove_cv_t<Data>>) {
        const auto part = view(data);
        (*this)(part.data(), part.span());
      }
    }

    /// An object, or a part of one. What cannot be resident moves as other data does.
    template <class Part> void operator()(Part &part) {
      if constexpr (detail::has_buffers<Part>) {
        detail::buffers::for_each(part, [this](const auto &each) { this->argument(each); });
      } else if constexpr (detail::has_flat_elements<Part>() &&
                           !detail::is_fixed_array<std::remove_cv_t<Part>>) {
        container(part);
      } else if constexpr (detail::is_container<Part>) {
        for (auto &inner : part)
          (*this)(inner);
      } else {
        detail::for_each_member(part, *this);
      }
    }

    template <class Pointer>
    void operator()([[maybe_unused]] const Pointer &pointer, [[maybe_unused]] std::size_t count) {
#ifdef __GPUC__
      if constexpr (!std::is_pointer_v<Pointer>) {
        (*this)(pointer.get(), count);
      } else {
        constexpr bool read_only = std::is_const_v<std::remove_pointer_t<Pointer>>;
        const std::size_t bytes = pointer ? count * sizeof *pointer : 0;
        claims.add(launches_wait
                       ? __gpuc_keep(pointer, bytes, read_only)
                       : __gpuc_claim(pointer, bytes, read_only, detail::claim_kind::resident));
      }
#endif
    }
  };

  detail::claim_handles claims_;
};

} // inline namespace
} // namespace gpuc
