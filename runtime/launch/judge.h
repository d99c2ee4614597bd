// The second stage of a launch: has it proved safe, and finds the parts of its buffers that move.
#pragma once

#include "runtime/launch/decode.h"
#include "runtime/launch/series.h"

namespace gpuc::runtime {

/// A part of a use that must be current on the device, or that the kernel writes.
struct Move {
  std::uint32_t object = 0;
  Range host;
  bool isWrite = false;
};

/// What a launch needs of one alias set.
struct Need {
  const AliasSet *set = nullptr;
  /// Only this much of the set needs a place on the device. It holds all the moves.
  Range reach;
  std::vector<Move> moves;

  /// Returns an object that the kernel writes and another whose moves overlap those writes, of the
  /// pairs that `counts` accepts.
  [[nodiscard]] std::optional<std::pair<std::uint32_t, std::uint32_t>>
  findOverlap(const std::function<bool(std::uint32_t, std::uint32_t)> &counts) const;
};

struct Judgement {
  const Verdict *verdict = nullptr;
  /// This is null unless the verdict is that of a whole series.
  const Series *series = nullptr;
  std::span<const Need> needs;
  /// This is all that the verdict depends on.
  std::span<const std::int64_t> key;
  /// This is for the profile, and not set without one.
  std::size_t footprintBytes = 0;
};

class Judge {
public:
  /// Throws a `gpuc::error` if the launch must not run.
  Judgement judge(const Request &request, const Operands &operands, bool couldBeHeld,
                  Verdicts &verdicts, SeriesFinder &finder, ThreadMemory &memory);

private:
  std::span<const Need> findNeeds(const abi::Descriptor &descriptor, const Operands &operands,
                                  const Verdict &verdict);

  /// It never shrinks, so that each list of moves keeps its memory.
  std::vector<Need> needs;
};

/// Throws a `gpuc::error` if rows overlap other data in a way that nothing verifies.
void checkRows(const Request &request, std::span<const Need> needs);

/// Throws a `gpuc::error` if the kernel could follow a pointer that it knows nothing of, and fail
/// where the host would not.
void checkTargets(const Request &request, const Operands &operands);

/// Throws a `gpuc::error` if what the kernel may write could not come back to the host. It needs
/// the table's lock.
void checkWritable(const Request &request, const Operands &operands, const Residency &residency);

[[noreturn]] void refuseOverlap(const Request &request, std::uint32_t first, std::uint32_t second);

/// Throws a `gpuc::error` if a claim forbids the launch. It needs the table's lock.
void checkClaims(const Request &request, const Operands &operands, const Residency &residency);

} // namespace gpuc::runtime
