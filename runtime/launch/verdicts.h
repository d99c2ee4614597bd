// Safety rules 2 to 4 at launch: asks the solver, and remembers its answers.
#pragma once

#include "abi/descriptor.h"
#include "runtime/support/ranges.h"
#include "solver/solver.h"

#include <gpuc/error.hpp>

#include <map>

namespace gpuc::runtime {

/// These two are mistakes of the program's, where other errors may be limits of gpuc's. The second
/// also stands for a division by zero.
struct Race : error {
  using error::error;
};
struct Overrun : error {
  using error::error;
};

/// The parts of a buffer that a launch moves, as offsets from the start of its allocation.
struct Parts {
  /// What it may read, and what it may leave unwritten among `written`.
  std::vector<Range> needed;
  std::vector<Range> written;
};

/// Returns true if an object is all one buffer, of which only the footprint's parts move.
inline bool hasParts(const abi::Object &object) {
  return !object.isRow && object.pieces.size() == 1 && object.pieces.front().offset == 0 &&
         object.pieces.front().bytes == abi::Piece::all;
}

/// Lists the footprint's inputs, and then the lower bound and the count of each dimension.
void listNumbers(std::vector<std::int64_t> &numbers, const abi::Descriptor &descriptor,
                 const std::byte *parameters, std::span<const abi::Axis> space);

std::vector<std::int64_t> listIndexValues(const abi::Descriptor &descriptor,
                                          const std::byte *parameters);

/// What the solver has shown of a launch that may run.
struct Verdict {
  /// True if the bounds and the requirements need no fallback checks.
  bool areBoundsProved = true;
  bool areRunsAligned = true;
  /// True if the solver has left races to the inspector.
  bool isInDoubt = false;
  /// True if it has left bounds to it, or else to the fallback checks.
  bool hasBoundsToVerify = false;
  /// Each of the footprint's covers fills this range.
  std::vector<solver::ByteRange> filled;
  /// Each object has an entry, which is empty unless it `hasParts`.
  std::vector<Parts> parts;
  /// Each of the footprint's scratches has this many elements. A length may be negative.
  std::vector<solver::Wide> scratchLengths;
  /// An item of a kernel that is offered goes through its innermost loop about so often.
  double steps = 1;
  /// Each object has an entry, if the kernel can join a sequence.
  std::vector<std::optional<solver::Stepping>> steppings = {};
  /// True if it has left races to the promise of an offered kernel's caller.
  bool isPromised = false;

  [[nodiscard]] bool needsInspector() const { return isInDoubt || hasBoundsToVerify; }
};

/// Fills the slots that place a team's scratch, and returns the bytes that a team needs.
std::uint64_t layOutScratch(const abi::Descriptor &descriptor, const Verdict &verdict,
                            std::byte *parameters);

/// Where a launch's data lies, as the solver's `Facts` take it.
struct Arrangement {
  std::vector<solver::Place> objects;
  std::vector<solver::Place> values;
  /// The object that each value comes from.
  std::vector<std::uint32_t> valueSources;
};

[[noreturn]] void refuseWrittenValue(const std::string &value, const std::string &buffer);

/// Throws a `gpuc::error` if the launch must not run.
Verdict solve(const abi::Descriptor &descriptor, const solver::Facts &facts,
              const Arrangement &arrangement, bool needsSteppings = false);

/// The verdicts on one kernel's launches. A verdict depends on the space, the sizes of the buffers,
/// how they overlap, and the integers in indices and conditions; not on addresses or other values.
class Verdicts {
public:
  /// Lists all that a launch's verdict depends on: its `listNumbers`, and then the arrangement.
  const std::vector<std::int64_t> &setKey(const abi::Descriptor &descriptor,
                                          const std::byte *parameters,
                                          std::span<const abi::Axis> space,
                                          const Arrangement &arrangement);
  /// Returns the verdict for that key, which lasts until the next call, and whether it is new.
  /// Throws a `gpuc::error` if the launch must not run. One key always has the same last argument.
  std::pair<const Verdict &, bool> judge(const abi::Descriptor &descriptor,
                                         std::span<const abi::Axis> space,
                                         const Arrangement &arrangement, bool needsSteppings);

private:
  using Known = std::map<std::vector<std::int64_t>, Verdict>;

  std::vector<std::int64_t> key;
  Known known;
  const Known::value_type *latest = nullptr;
};

} // namespace gpuc::runtime
