#include "runtime/devices/gpu/waits.h"

#include <algorithm>
#include <chrono>

#include <emmintrin.h>

namespace gpuc::runtime {
namespace {

/// Beyond this, the driver's delay is lost in the wait.
constexpr std::chrono::microseconds patience(500);
constexpr unsigned looksPerClockReading = 64;
constexpr unsigned longestBackOff = 256;

} // namespace

bool Waits::isBackingOff() {
  if (backOff == 0)
    return false;
  --backOff;
  return true;
}

bool Waits::wantsMarks() {
  if (waitsBeforeMarks == 0)
    return context.driver->properties().writesWords && !isBackingOff();
  --waitsBeforeMarks;
  return false;
}

std::optional<Waits::Mark> Waits::mark() try {
  if (!reached.host)
    reached = MappedMemory(context, sizeof(Mark));
  context.driver->writeWord(reached.device, ++latest, stream.nativeStream());
  tail = Tail::Mark;
  return latest;
} catch (const error &) {
  // If the card is at fault, the driver's own wait says so.
  tail = Tail::Work;
  backOff = longestBackOff;
  return std::nullopt;
}

bool Waits::watch(std::uint32_t &word, std::uint32_t least) {
  std::optional<std::chrono::steady_clock::time_point> end;
  for (;;) {
    for (unsigned look = 0; look < looksPerClockReading; ++look) {
      if (static_cast<std::int32_t>(std::atomic_ref(word).load(std::memory_order_acquire) -
                                    least) >= 0) {
        lastBackOff = 0;
        return true;
      }
      _mm_pause();
    }
    const auto now = std::chrono::steady_clock::now();
    end = end.value_or(now + patience);
    if (now > *end)
      break;
  }
  backOff = lastBackOff = std::min(2 * lastBackOff + 1, longestBackOff);
  return false;
}

void Waits::until(std::optional<Mark> point) {
  if (point && watch(*static_cast<Mark *>(reached.host.get()), *point))
    return;
  tail = Tail::Nothing;
  context.driver->synchronize(stream.nativeStream());
}

void Waits::untilIdle() {
  if (tail == Tail::Work && wantsMarks())
    mark();
  until(tail == Tail::Mark ? std::optional(latest) : std::nullopt);
  tail = Tail::Nothing;
}

void Waits::untilSet(std::uint32_t &flag) {
  tail = Tail::Nothing;
  if (isBackingOff() || !watch(flag, 1))
    until(std::nullopt);
}

} // namespace gpuc::runtime
