// Updates that the lanes of a warp make together. codegen/tuning/contention/warps.h says when.
//
// The lanes are whichever happen to arrive together, so nothing here assumes a full warp.
#include "codegen/devicelib/gpu/block.h"

namespace gpuc::codegen {
namespace {

/// Fewer lanes that meet cost less than finding them does.
constexpr int fewestMeetings = 6;

using codegen::shuffle;

U64 shuffle(Lanes active, U64 word, int from) {
  return U64{shuffle(active, static_cast<U32>(word >> 32), from)} << 32 |
         shuffle(active, static_cast<U32>(word), from);
}

int highest(Lanes lanes) { return static_cast<int>(8 * sizeof lanes) - 1 - __builtin_clzg(lanes); }

/// A sample that notices one busy address, and runs of equal ones.
bool manyMeet(Lanes active, int lane, U32 key) {
  const int beside = (active >> (lane ^ 1) & 1) != 0 ? lane ^ 1 : lane;
  const U32 first = firstLanes(active, key), neighbours = shuffle(active, key, beside);
  const bool meets = key == first || (key == neighbours && beside != lane);
  return __builtin_popcountg(ballot(active, meets)) >= fewestMeetings;
}

/// It is as if the lanes with one address had taken their turns in their order.
template <class Word>
Word updateTogether(void *address, Word operand, Word (*apply)(Word, Word),
                    Word (*update)(void *, Word), bool needsOld) {
  const Lanes active = activeLanes();
  const int lane = static_cast<int>(__gpu_lane_id());
  const auto key = reinterpret_cast<U64>(address);
  if (!manyMeet(active, lane, static_cast<U32>(key))) [[likely]]
    return update(address, operand);

  const Lanes peers = lanesWith(active, key);
  const Lanes earlier = peers & ((Lanes{1} << lane) - 1);
  const int previous = earlier != 0 ? highest(earlier) : lane;
  // A scan along each list of peers. `upToHere` has the operands after `link`, which doubles its
  // distance in each round, and is the lane itself once there is nothing before those.
  Word upToHere = operand;
  for (int link = previous; ballot(active, link != lane) != 0;) {
    const Word theirs = shuffle(active, upToHere, link);
    const int further = static_cast<int>(shuffle(active, static_cast<U32>(link), link));
    upToHere = link != lane ? apply(theirs, upToHere) : upToHere;
    link = further == link ? lane : further;
  }

  // The update must keep its place among each peer's own accesses to the address.
  const int last = highest(peers);
  Word old = 0;
  orderLanes(active);
  if (lane == last)
    old = update(address, upToHere);
  orderLanes(active);
  if (!needsOld)
    return 0;
  old = shuffle(active, old, last);
  const Word before = shuffle(active, upToHere, previous);
  return previous != lane ? apply(old, before) : old;
}

} // namespace

extern "C" U32 __gpuc_update_together_32(void *address, U32 operand, U32 (*apply)(U32, U32),
                                         U32 (*update)(void *, U32), U32 needsOld) {
  return updateTogether(address, operand, apply, update, needsOld != 0);
}

extern "C" U64 __gpuc_update_together_64(void *address, U64 operand, U64 (*apply)(U64, U64),
                                         U64 (*update)(void *, U64), U32 needsOld) {
  return updateTogether(address, operand, apply, update, needsOld != 0);
}

} // namespace gpuc::codegen
