// How a tile learns the total of all earlier ones, within one launch.
//
// The usual decoupled look-back walks back until it meets a tile that has finished, so timing
// decides how a floating-point sum is bracketed. Here the tile's number alone decides. Tiles form
// groups, and a tile combines, in this order:
//
//   - the total of everything up to the end of a group that lies `reach` groups back,
//   - the totals of the groups since then, and
//   - the totals of the earlier tiles in its own group.
//
// Its items fetch these at the same time. The first is long finished, and the others depend on no
// look-back beyond their own group, so no tile waits for a chain of others.
#pragma once

#include <gpuc/algorithms/tiles.hpp>

namespace gpuc::detail {

template <class T> struct tile_totals {
  static constexpr int group = 16, reach = 16;
  /// Each word holds 32 bits of a value and a flag, so it needs no fence to be trusted.
  static constexpr int words_each = words_of<T>::count;
  /// The tickets' counter has a cache line to itself.
  static constexpr int header = 16;

  /// All 0 at first.
  sequence<std::uint64_t> words;
  std::int64_t tiles;

  static std::int64_t words_for(std::int64_t count) {
    return header + (count + 2 * (count / group)) * words_each;
  }

  [[nodiscard]] std::int64_t start(std::int64_t number) const {
    words.trust();
    return detail::next_tile(number, words[0]);
  }

  /// Publishes the tile's own total. Returns that of all earlier tiles, unless there are none.
  template <class Team, class Op>
  T exchange(Team &team, std::int64_t tile, const T &own, Op &op) const {
    const std::int64_t own_group = tile / group;
    const int earlier = static_cast<int>(tile % group);
    const bool ends_group = earlier == group - 1;
    publish(team, tile, own);
    if (tile == 0)
      return own;
    const auto gather = [&](int groups) {
      const item_scan<T, reach + group, Op> sums(team, groups + earlier, op, [&](int x) {
        const std::int64_t other = own_group - groups + x;
        return await(x >= groups ? tile - earlier + (x - groups)
                     : x == 0    ? through_slot(other)
                                 : group_slot(other));
      });
      return sums.total();
    };
    if (ends_group)
      publish(team, group_slot(own_group), detail::combine<T>(op, gather(0), own));
    const T before = gather(static_cast<int>(least(own_group, reach)));
    if (ends_group)
      publish(team, through_slot(own_group), detail::combine<T>(op, before, own));
    return before;
  }

private:
  static constexpr std::uint64_t is_ready = std::uint64_t{1} << 32;

  [[nodiscard]] std::int64_t group_slot(std::int64_t number) const { return tiles + number; }
  [[nodiscard]] std::int64_t through_slot(std::int64_t number) const {
    return tiles + tiles / group + number;
  }

  template <class Team> void publish(Team &team, std::int64_t slot, const T &value) const {
    team.each([&](int x) {
      if (x != 0)
        return;
      const words_of<T> parts(value);
      for (int k = 0; k < words_each; ++k)
        gpuc::atomic_store(words[header + slot * words_each + k], is_ready | parts.words[k]);
    });
  }

  [[nodiscard]] T await(std::int64_t slot) const {
    words_of<T> parts;
    for (bool is_whole = false; !is_whole;) {
      std::uint64_t flags = is_ready;
      for (int k = 0; k < words_each; ++k) {
        const std::uint64_t word = gpuc::atomic_load(words[header + slot * words_each + k]);
        parts.words[k] = static_cast<std::uint32_t>(word);
        flags &= word;
      }
      is_whole = flags != 0 || detail::launch_has_failed();
    }
    return parts.value();
  }
};

} // namespace gpuc::detail
