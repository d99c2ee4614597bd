// What the library's own kernels use of a GPU's warps, or waves. Items lie along the lanes in
// row-major order. Within a phase, all lanes of a warp call these together.
#pragma once

#include <cstdint>

#ifdef __GPUC_DEVICE__

// The device library defines them, and the compiler accepts their prefix.
extern "C" {
[[clang::convergent, gnu::const]] int __gpuc_lane_count() noexcept;
[[clang::convergent]] int __gpuc_lane_id() noexcept;
[[clang::convergent]] std::uint32_t __gpuc_lane_shuffle(std::uint32_t word, int from) noexcept;
[[clang::convergent]] std::uint64_t __gpuc_lane_ballot(int predicate) noexcept;
[[clang::convergent]] std::uint64_t __gpuc_lane_match(std::uint32_t word) noexcept;
[[clang::convergent]] std::uint64_t __gpuc_lane_match_byte(std::uint32_t word) noexcept;
[[clang::convergent]] void __gpuc_lane_barrier() noexcept;
}

namespace gpuc::detail {

/// 32 or 64. It becomes a constant only after the analysis, once the processor is known.
inline int lane_count() noexcept { return __gpuc_lane_count(); }
inline int lane_id() noexcept { return __gpuc_lane_id(); }

/// The word that lane `from` passes.
inline std::uint32_t lane_shuffle(std::uint32_t word, int from) noexcept {
  return __gpuc_lane_shuffle(word, from);
}

/// A bit for each lane whose predicate holds.
inline std::uint64_t lane_ballot(bool predicate) noexcept { return __gpuc_lane_ballot(predicate); }

/// A bit for each lane that passes the same word.
inline std::uint64_t lane_match(std::uint32_t word) noexcept { return __gpuc_lane_match(word); }

/// The same for the word's lowest byte, in a time that does not grow with the distinct values.
inline std::uint64_t lane_match_byte(std::uint32_t word) noexcept {
  return __gpuc_lane_match_byte(word);
}

/// Orders the warp's accesses before it and after it.
inline void lane_barrier() noexcept { __gpuc_lane_barrier(); }

} // namespace gpuc::detail

#endif

#ifdef __GPUC__
extern "C" int __gpuc_lane_sees_failure() noexcept;
#endif

namespace gpuc::detail {

/// On every device. A failure ends its item or its team, so whatever waits for another must ask
/// this as it waits. It is constant in a kernel that cannot fail.
inline bool launch_has_failed() noexcept {
#ifdef __GPUC__
  return __gpuc_lane_sees_failure() != 0;
#else
  return false;
#endif
}

} // namespace gpuc::detail
