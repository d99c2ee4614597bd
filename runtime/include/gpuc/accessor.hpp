// The host's access to data that lives on a device.
#pragma once

#include <gpuc/detail/entry_points.hpp>
#include <gpuc/view.hpp>

#include <exception>
#include <vector>

namespace gpuc {
namespace detail {

/// Ends a claim of the runtime. That copies data, which can fail.
template <void (*End)(void *)> void end_quietly(void *handle) noexcept {
#ifdef __cpp_exceptions
  try {
    End(handle);
  } catch (const error &) { // NOLINT(bugprone-empty-catch): an earlier exception is on its way.
  }
#else
  End(handle);
#endif
}

/// Claims that all end with this object. A failure to end one is thrown, unless another
/// exception is already on its way.
template <void (*End)(void *)> class handles {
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
          end_quietly<End>(handle);
      }
    } after_a_failure{*this};
    while (!open_.empty() && std::uncaught_exceptions() <= unwinding_) {
      void *handle = open_.back();
      open_.pop_back();
      End(handle);
    }
  }

  void add(void *handle) { open_.push_back(handle); }

private:
  std::vector<void *> open_;
  /// For the destructors in objects of older releases. A call through it would end deferral.
  [[maybe_unused]] void (*end_)(void *) = End;
  int unwinding_ = std::uncaught_exceptions();
};

#ifdef __GPUC__
using claim_handles = handles<__gpuc_release>;
using loan_handles = handles<__gpuc_close>;
using native_handles = handles<__gpuc_close_native>;
#else
inline void end_nothing(void *) {}
using claim_handles = handles<end_nothing>;
using loan_handles = claim_handles;
using native_handles = claim_handles;
#endif

template <class Data> using view_of = decltype(view(std::declval<Data &>()));

template <class Data>
using constant_view_of = view<const typename view_of<Data>::element_type, view_of<Data>::rank,
                              typename view_of<Data>::layout_type>;

/// The gaps of a strided part go back too, so they must be current.
template <class View> host_access access_for(const View &part, host_access wanted) {
  return wanted == host_access::overwrite && part.span() != part.size() ? host_access::write
                                                                        : wanted;
}

} // namespace detail

// The serial and the offloaded forms differ, so a program that has both must not share symbols.
#ifdef __GPUC__
inline namespace offloaded {
#else
inline namespace serial {
#endif

/// A view of elements that are on the host, and stay there for as long as the accessor lives.
template <class View> class accessor : public View {
public:
  using lent_view = View;

  accessor(const View &part, [[maybe_unused]] detail::host_access access) : View(part) {
#ifdef __GPUC__
    access = detail::access_for(part, access);
    loan_.add(__gpuc_open(part.data(), part.span() * sizeof(*part.data()), access));
#endif
  }

  accessor(const accessor &)
      GPUC_DETAIL_DELETED("an accessor cannot be copied, and is for the host; pass it by "
                          "reference, and let a kernel use the data itself");
  accessor &operator=(const accessor &) = delete;

private:
  detail::loan_handles loan_;
};

} // inline namespace
} // namespace gpuc
