// Keeping data on the device between launches.
#pragma once

#include <gpuc/detail/entry_points.hpp>
#include <gpuc/view.hpp>

#include <exception>
#include <vector>

namespace gpuc {
namespace detail {

/// Ends a claim or a loan of the runtime. That copies data, which can fail.
inline void end_quietly(void (*end)(void *), void *handle) noexcept {
#ifdef __cpp_exceptions
  try {
    end(handle);
  } catch (const error &) { // NOLINT(bugprone-empty-catch): an earlier exception is on its way.
  }
#else
  end(handle);
#endif
}

/// Claims or loans, which all end with this object. A failure to end one is thrown, unless another
/// exception is already on its way.
class handles {
public:
  handles() = default;
  handles(const handles &) = delete;
  handles &operator=(const handles &) = delete;

  // NOLINTNEXTLINE(bugprone-exception-escape): a lost write must not pass in silence.
  ~handles() noexcept(false) {
    struct rest {
      handles &self;
      ~rest() {
        for (void *handle : self.open_)
          end_quietly(self.end_, handle);
      }
    } after_a_failure{*this};
    while (!open_.empty() && std::uncaught_exceptions() <= unwinding_) {
      void *handle = open_.back();
      open_.pop_back();
      end_(handle);
    }
  }

  void add(void *handle, void (*end)(void *)) {
    end_ = end;
    open_.push_back(handle);
  }

private:
  std::vector<void *> open_;
  void (*end_)(void *) = nullptr;
  int unwinding_ = std::uncaught_exceptions();
};

template <class T, class = void> inline constexpr bool is_container = false;
template <class T>
inline constexpr bool is_container<T, std::void_t<element_of<T>>> = !std::is_pointer_v<T>;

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

// The serial and the offloaded forms differ, so a program that has both must not share symbols.
#ifdef __GPUC__
inline namespace offloaded {
#else
inline namespace serial {
#endif

/// A view through which the host may use resident data for as long as the accessor lives.
template <class View> class accessor : public View {
public:
  using lent_view = View;

  accessor(const View &part, [[maybe_unused]] detail::host_access access) : View(part) {
#ifdef __GPUC__
    // The gaps of a strided part go back to the device too, so they must be current.
    if (access == detail::host_access::overwrite && part.span() != part.size())
      access = detail::host_access::write;
    loan_.add(__gpuc_open(part.data(), part.span() * sizeof(*part.data()), access), __gpuc_close);
#endif
  }

private:
  detail::handles loan_;
};

/// Keeps the elements of containers on the device until it ends; then what kernels wrote comes
/// back. In between, the host uses the elements only through `read`, `write` and `overwrite`.
class resident {
public:
  template <class... Data> explicit resident(Data &&...data) {
    (keep(std::forward<Data>(data)), ...);
  }

  /// The current elements of a container or of a view.
  template <class Data> [[nodiscard]] auto read(Data &&data) const {
    using part = decltype(view(data));
    using constant =
        view<const typename part::element_type, part::rank, typename part::layout_type>;
    return accessor<constant>(view(data), detail::host_access::read);
  }

  /// The current elements; changes reach the device when the accessor ends.
  template <class Data> [[nodiscard]] auto write(Data &&data) const {
    return accessor<decltype(view(data))>(view(data), detail::host_access::write);
  }

  /// As `write`, for a host that assigns every element: nothing is fetched.
  template <class Data> [[nodiscard]] auto overwrite(Data &&data) const {
    return accessor<decltype(view(data))>(view(data), detail::host_access::overwrite);
  }

private:
  template <class Owner, std::enable_if_t<detail::has_buffers<Owner>, int> = 0>
  void keep(Owner &&owner) {
    static_assert(std::is_lvalue_reference_v<Owner>, "a temporary cannot be made resident");
    detail::buffers::for_each(owner, [this](const auto &buffer) { this->keep(buffer); });
  }

  template <class Data, std::enable_if_t<!detail::has_buffers<Data>, int> = 0>
  void keep(Data &&data) {
    using type = std::remove_reference_t<Data>;
    static_assert(detail::is_container<type>,
                  "gpuc::resident takes vectors, spans, views and arrays; for an object, name its "
                  "containers");
    static_assert(detail::is_borrowed<Data>, "a temporary container cannot be made resident");
    using element = detail::element_of<type>;
    if constexpr (detail::holds_containers<element>()) {
      static_assert(detail::is_fixed_array<std::remove_cv_t<type>>,
                    "nested vectors cannot be resident; use one vector and a gpuc::view");
      for (auto &inner : data)
        keep(inner);
    } else {
      static_assert(std::is_trivially_destructible_v<element>,
                    "the elements of a resident container must be flat");
      const auto part = view(data);
      // The gaps would come back too, over whatever the host has written there.
      if (part.span() > part.size())
        detail::raise("gpuc::resident: the view's %lld elements are spread over %lld; make the "
                      "whole container resident",
                      part.size(), part.span());
#ifdef __GPUC__
      claims_.add(__gpuc_keep(part.data(), part.span() * sizeof(element), std::is_const_v<element>),
                  __gpuc_release);
#endif
    }
  }

  detail::handles claims_;
};

} // inline namespace
} // namespace gpuc
