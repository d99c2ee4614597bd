// Choosing among devices, and handing their memory to native libraries.
#pragma once

#include <gpuc/accessor.hpp>

namespace gpuc {

#ifdef __GPUC__
inline namespace offloaded {
#else
inline namespace serial {
#endif

/// How many devices there are of the kind in use. The CPU is one.
inline int device_count() {
#ifdef __GPUC__
  return __gpuc_device_count();
#else
  return 1;
#endif
}

/// The number of the device that runs the calling thread's kernels.
inline int current_device() {
#ifdef __GPUC__
  return __gpuc_current_device();
#else
  return 0;
#endif
}

/// Chooses that device, from 0 up to `device_count()`. Data follows when a kernel needs it.
inline void set_device(int number) {
#ifdef __GPUC__
  __gpuc_set_device(number);
#else
  if (number != 0)
    detail::raise("there is no device %lld, but only %lld", number, 1);
#endif
}
GPUC_DETAIL_REFUSE_TEXT(set_device,
                        "gpuc::set_device takes a number below gpuc::device_count(); the "
                        "environment variable GPUC_DEVICE chooses the kind of device");

/// Lends elements, in the current device's memory, to native code for as long as it lives.
template <class T> class native_accessor {
public:
  template <class View>
  native_accessor(const View &part, [[maybe_unused]] detail::host_access access)
      : data_(part.data()), size_(part.span()) {
#ifdef __GPUC__
    detail::native_place place{};
    loan_.add(
        __gpuc_open_native(data_, size_ * sizeof(T), detail::access_for(part, access), &place));
    data_ = static_cast<T *>(place.data);
    stream_ = place.stream;
#endif
  }

  /// The device's address of the first element. On the CPU, the host may use it.
  [[nodiscard]] T *data() const { return data_; }
  /// The elements from the first to the last, with a view's gaps.
  [[nodiscard]] std::size_t size() const { return size_; }

  /// The calling thread's `cudaStream_t` or `hipStream_t`; null on the CPU. The elements are ready
  /// in this stream's order, and so must the native code's results be when the accessor ends.
  template <class Stream = void *> [[nodiscard]] Stream stream() const {
    return static_cast<Stream>(stream_);
  }

private:
  T *data_;
  std::size_t size_;
  void *stream_ = nullptr;
  detail::native_handles loan_;
};

/// The current elements of a container, a view or a buffer, resident or not.
template <class Data, detail::if_container<Data> = 0> [[nodiscard]] auto native_read(Data &&data) {
  return native_accessor<const detail::element_of<Data>>(view(std::forward<Data>(data)),
                                                         detail::host_access::read);
}
GPUC_DETAIL_REFUSE(native_read(...),
                   "gpuc::native_read takes one contiguous container, view or buffer; for "
                   "iterators or a pointer, give a std::span or gpuc::view(pointer, count)");

/// The same, for code that changes them.
template <class Data, detail::if_container<Data> = 0> [[nodiscard]] auto native_write(Data &&data) {
  static_assert(!std::is_const_v<detail::element_of<Data>>, "use gpuc::native_read for const data");
  return native_accessor<detail::element_of<Data>>(view(std::forward<Data>(data)),
                                                   detail::host_access::write);
}
GPUC_DETAIL_REFUSE(native_write(...),
                   "gpuc::native_write takes one contiguous container, view or buffer; for "
                   "iterators or a pointer, give a std::span or gpuc::view(pointer, count)");

/// As `native_write`, for code that assigns every element: nothing is sent.
template <class Data, detail::if_container<Data> = 0>
[[nodiscard]] auto native_overwrite(Data &&data) {
  static_assert(!std::is_const_v<detail::element_of<Data>>, "use gpuc::native_read for const data");
  return native_accessor<detail::element_of<Data>>(view(std::forward<Data>(data)),
                                                   detail::host_access::overwrite);
}
GPUC_DETAIL_REFUSE(native_overwrite(...),
                   "gpuc::native_overwrite takes one contiguous container, view or buffer; for "
                   "iterators or a pointer, give a std::span or gpuc::view(pointer, count)");

/// Waits for all work on the calling thread's device: its own launches, and whatever native code
/// has given any stream there.
inline void wait_for_device() {
#ifdef __GPUC__
  __gpuc_wait_for_device();
#endif
}

/// Lets kernels use memory that native code has allocated on the current device, where it lies. It
/// begins by waiting for the device, and ends by waiting for the kernels that have used it.
/// Meanwhile native code must leave the memory alone.
template <class T> class native_memory {
  static_assert(
      std::is_arithmetic_v<T>,
      "the elements of a gpuc::native_memory must be numbers; cast the pointer to their type");

public:
  template <class N, std::enable_if_t<detail::is_integer<N>, int> = 0>
  native_memory(T *first, N count) : view_(first, count) {
#ifdef __GPUC__
    claim_.add(__gpuc_adopt(first, view_.size() * sizeof(T)));
#endif
  }
  GPUC_DETAIL_REFUSE_CONSTRUCTION(
      native_memory,
      "a gpuc::native_memory takes a pointer to elements of its type, and their number");

  /// Only the kernels of this device may use the elements, and only while this object lives.
  [[nodiscard]] gpuc::view<T> view() const { return view_; }

private:
  gpuc::view<T> view_;
  detail::claim_handles claim_;
};
GPUC_DETAIL_REFUSE_DEDUCTION(
    class, native_memory, detail::undeduced,
    "a gpuc::native_memory takes a pointer to numbers, and how many there are");

} // inline namespace
} // namespace gpuc
