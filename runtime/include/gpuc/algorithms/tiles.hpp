// What the algorithms in tiles share: the loops of an item, and the order of the tiles.
#pragma once

#include <gpuc/algorithms/collectives.hpp>
#include <gpuc/algorithms/sequence.hpp>
#include <gpuc/atomic.hpp>

namespace gpuc::detail {

/// How many elements of `bytes` an item takes, if it may have `room` bytes of scratch. It is odd,
/// so that items which walk neighbouring runs never meet in a bank.
constexpr int odd_share(std::size_t room, std::size_t bytes, std::size_t most) {
  const std::size_t fit = room / bytes < most ? room / bytes : most;
  return fit == 0 ? 1 : static_cast<int>((fit - 1) | 1);
}

/// Calls `step(k)` for `k` from 0 up to `count`, in a loop that stays one.
template <class Step> void repeat_in_loop(int count, Step step) {
#pragma GCC unroll 1
  for (int k = 0; k < count; ++k)
    step(k);
}

/// The same, but a GPU gets straight code, in which arrays are registers and all loads are under
/// way at once.
template <int Count, class Step> void repeat_all(Step step) {
#ifdef __GPUC_DEVICE__
#pragma unroll
  for (int k = 0; k < Count; ++k)
    step(k);
#else
  detail::repeat_in_loop(Count, step);
#endif
}

/// Up to `count` or `Most`, whichever is less. Only the last tile has items with fewer.
template <int Most, class Step> void repeat_up_to(int count, Step step) {
  if (in_device_pass && count >= Most)
    detail::repeat_all<Most>(step);
  else
    detail::repeat_in_loop(count < Most ? count : Most, step);
}

/// Calls `step(at)` for the positions below `count` that fall to item `x`, if neighbouring items
/// take neighbouring positions.
template <int Items, int Each, class Step> void for_each_striped(int x, int count, Step step) {
  if (in_device_pass && count == Items * Each)
    return detail::repeat_all<Each>([&](int k) { step(k * Items + x); });
  detail::repeat_all<Each>([&](int k) {
    if (k * Items < count - x)
      step(k * Items + x);
  });
}

/// The tile that the team with this number works on. A tile waits for earlier ones, so those must
/// have started. NVIDIA's cards start blocks in order, as the vendor's own scan assumes; elsewhere
/// a team takes a ticket from `counter`.
inline std::int64_t next_tile([[maybe_unused]] std::int64_t number,
                              [[maybe_unused]] std::uint64_t &counter) {
#if defined(__GPUC_DEVICE__) && __has_builtin(__nvvm_read_ptx_sreg_ctaid_x)
  return number;
#else
  return static_cast<std::int64_t>(gpuc::atomic_add(counter, 1));
#endif
}

template <class Word> static sequence<Word> zeroed(temporary<Word> &words) {
  const sequence<Word> all = words.all();
  gpuc::parallel_for(all.size, [&](std::int64_t k) { all[k] = 0; });
  return all;
}

} // namespace gpuc::detail
