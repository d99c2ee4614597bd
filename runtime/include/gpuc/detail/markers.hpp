// Functions that do nothing. The compiler knows them by name, and learns from their calls in a
// kernel what the types that call them have verified.
#pragma once

#include <gpuc/error.hpp>

#include <cstdint>

namespace gpuc::detail {

/// `value` differs from item to item, and lies from `lowest` to `highest` in steps of `stride`.
inline std::int64_t mark_listed(std::int64_t value, std::int64_t /*lowest*/,
                                std::int64_t /*highest*/, std::int64_t /*stride*/) noexcept {
  return value;
}

/// The item takes the part of a region that its subscripts `row` and `column` name. Parts with
/// different numbers are disjoint. `width` and `pitch` are in bytes.
inline void mark_part(const void * /*first*/, std::int64_t /*rows*/, std::int64_t /*width*/,
                      std::int64_t /*pitch*/, std::int64_t /*number*/, std::int64_t /*row*/,
                      std::int64_t /*column*/) noexcept {}

/// The user vouches that items do not race on the buffer that `data` points into.
inline void mark_vouched(const void * /*data*/) noexcept {}

/// The one that does something: only a kernel may go on from here, and there its body is empty.
inline void mark_kernel_only() {
#ifdef __GPUC__
  throw_error("the host uses the elements of a gpuc::buffer without an accessor; use read(), "
              "write() or overwrite()");
#endif
}

} // namespace gpuc::detail
