// The one solver for footprints. The runtime gives it the values of a launch, and the compiler
// those that it knows, with samples for the rest.
#pragma once

#include "solver/item.h"

#include <array>

namespace gpuc::solver {

/// Where an object lies. Objects that overlap have the same `memory`.
struct Place {
  std::int64_t memory = 0;
  std::int64_t position = 0;
  std::int64_t bytes = 0;
  /// Its allocation has so many further bytes before it.
  std::int64_t before = 0;
};

struct Facts {
  /// It is not empty.
  std::span<const abi::Axis> space;
  std::span<const std::int64_t> inputs;
  /// By object. Without them, objects are apart and have no ends.
  std::span<const Place> objects = {};
  /// Bytes that are read before the launch, so that no item may write them.
  std::span<const Place> values = {};
};

struct Finding {
  enum class Kind : std::uint8_t {
    OutOfBounds,
    MayBeOutOfBounds, ///< And nothing in the kernel would notice.
    Overflow,         ///< A signed index overflows, and the access may go anywhere.
    Race,
    Unproved,    ///< A race, for some values of what the solver does not know.
    WritesValue, ///< `accesses[1]` is a position in `Facts::values`.
    Broken, ///< `accesses[0]` is a requirement's number, and `offset` and `end` are its values.
    MayBeBroken, ///< The same, without values.
    TooManyForms,
    TooHard
  };
  Kind kind = Kind::TooHard;
  /// Of two, the first writes.
  std::array<std::size_t, 2> accesses = {};
  /// An example: the indices of each access's item, and a byte of the first access's object.
  std::array<std::vector<std::int64_t>, 2> items = {};
  std::int64_t offset = 0;
  bool knowsElement = true;
  /// For an access out of bounds, the end of what it must stay within.
  std::int64_t end = 0;
  /// Whether the example rests on a value or a condition that the solver does not know.
  bool isGuess = false;
  /// Whether the items are those of one team, and not two teams.
  bool isInPhase = false;
  /// For an overflow.
  unsigned bits = 0;
};

/// Returns true if a finding of a race rests on what the solver does not know, or on its limits.
bool isDoubtful(const Finding &finding, const abi::Footprint &footprint);

struct ByteRange {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// The item with indices `i` stays within `bytes`, once those are moved by the sum of all
/// `strides[d] * i[d]`.
struct Stepping {
  std::array<std::int64_t, 4> strides = {};
  ByteRange bytes = {};
};

/// Accesses to written memory are compared in pairs, unless they differ only by an amount that is
/// fixed at launch. This limits those that differ by more.
inline constexpr std::size_t mostIndexForms = 256;

class Solver {
public:
  Solver(const abi::Footprint &solved, const Facts &given);
  Solver(const Solver &) = delete;
  Solver &operator=(const Solver &) = delete;

  struct Bounds {
    /// Whether the fallback checks can stay off.
    bool areProved = true;
    /// True if that holds only once the inspector has passed the launch.
    bool needsInspector = false;
    /// A reason not to launch.
    std::optional<Finding> violation;
  };
  Bounds checkBounds();
  Bounds checkRequirements();

  /// Whether a condition holds for no item and no data. The search takes its effort from `budget`.
  bool neverHolds(abi::TermId condition, Effort &budget);

  /// Whether an access stays within `limits`, for all data.
  bool staysWithin(const abi::Access &access, ByteRange limits);

  /// Of the objects that are `left` to the inspector, it asks only whether they have a value
  /// written.
  std::optional<Finding> findRace(const std::vector<bool> &left = {});
  /// Among the accesses with these numbers, and with less patience. They are those of `phase`, if
  /// there is one.
  std::optional<Finding> glanceForRace(std::span<const std::size_t> accesses,
                                       const abi::Phase *phase = nullptr);

  /// Whether two different items of a team may touch one byte, each in a phase of its own.
  bool mayMeet(const abi::Access &a, const abi::Phase &aPhase, const abi::Access &b,
               const abi::Phase &bPhase);

  /// The length of the scratch with this number. It may be negative.
  Wide lengthOfScratch(std::size_t number);

  /// About how often an item runs the innermost of so many nested loops.
  double estimateSteps(std::uint32_t depth);

  /// The bytes that the items' runs fill together, or an empty range if they may leave a gap.
  ByteRange filled(const abi::Run &run);

  /// A range of its object, a buffer, that the access never leaves. It may be empty. With
  /// `isExact`, conditions narrow it too, at the price of a search.
  ByteRange reach(const abi::Access &access, bool isExact);

  /// Whether the items' runs follow each other, from a multiple of `alignment` for item 0.
  bool isDense(const abi::Run &run, std::int64_t alignment);
  /// Returns how all accesses to an object follow the item, if they do so alike and closely.
  std::optional<Stepping> steppingOf(std::uint32_t object);

private:
  class RaceFinder;

  struct Attempt {
    bool isRefuted = false;
    /// This is set if there is a solution that rests on no guess.
    std::optional<Logic::Solution> example;
  };

  /// The questions that a fallback check can answer share one budget.
  Attempt tryToRefute(FormulaId question, bool isFallback, Effort &forFallbacks);
  ByteRange limitsOf(const abi::Access &access);
  FormulaId leaves(const abi::Access &access, ByteRange limits);
  Wide leastOf(const Linear &form, FormulaId condition, Interval range);
  const Linear *startOf(const abi::Run &run);
  std::vector<std::int64_t> nameOf(Item &which, const Logic::Solution &solution);

  const abi::Footprint &footprint;
  Facts facts;
  Logic logic;
  Item item;
};

} // namespace gpuc::solver
