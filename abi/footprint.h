// What is known of a kernel's accesses: for each, the bytes that it touches and the condition under
// which it runs, as formulas over the item's indices and over values that are fixed at launch.
//
// A formula's value is a mathematical integer. The machine's widths appear only where they matter:
// where the kernel widens, compares or divides a value. Once a launch has given the inputs, the
// formulas are linear, apart from choices and from what is unknown, and solver.h decides them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gpuc::abi {

using TermId = std::uint32_t;

/// No loop lives to see more.
inline constexpr std::int64_t mostIterations = std::int64_t{1} << 56;

/// A node of a formula. Its operands are earlier nodes.
struct Term {
  enum class Kind : std::uint8_t {
    // Without operands.
    Constant, ///< `value`. As a condition, 0 or 1.
    Input,    ///< The footprint's input number `value`, a signed integer of `bits` bits.
    Index,    ///< The item's index in dimension `value`.
    Unknown,  ///< Any signed integer of `bits` bits. `value` tells one from another.
    Uniform,  ///< The same, but equal for all items.
    Endless,  ///< Any count up to `mostIterations`. `value` tells one from another.
    // With one.
    Signed,   ///< The low `bits` bits of `a`.
    Unsigned, ///< The same, without a sign.
    Exact,    ///< `a`, if that fits `bits` signed bits. C++ leaves anything else undefined.
    Power,    ///< 2 to the power of `a`.
    Counter,  ///< Each number from 0 to `a` in turn. `value` is the depth of its loop.
    UpTo,     ///< Some number from 0 to `a`. `value` tells one from another.
    Not,
    // With two.
    Add,
    Multiply,
    Quotient, ///< Rounded towards zero.
    Remainder,
    BitAnd,
    Less,
    Equal,
    And,
    Or,
    // With three.
    Select, ///< `b` if `a` holds, and otherwise `c`.
    Listed, ///< From `a` to `b` in steps of `c`, and different for each item.
    Last = Listed
  };
  Kind kind = Kind::Constant;
  std::uint8_t bits = 0;
  TermId a = 0;
  TermId b = 0;
  TermId c = 0;
  std::int64_t value = 0;

  auto operator<=>(const Term &) const = default;
  void fields(auto &archive) { archive(kind, bits, a, b, c, value); }

  [[nodiscard]] unsigned operandCount() const {
    return kind < Kind::Signed ? 0 : kind < Kind::Add ? 1 : kind < Kind::Select ? 2 : 3;
  }
  [[nodiscard]] TermId &operand(unsigned k) { return k == 0 ? a : k == 1 ? b : c; }
  [[nodiscard]] TermId operand(unsigned k) const { return k == 0 ? a : k == 1 ? b : c; }
};

/// An integer among the kernel's parameters.
struct Input {
  std::uint32_t position = 0;
  std::uint32_t bytes = 0;

  void fields(auto &archive) { archive(position, bytes); }
};

/// What one instruction does to one object.
struct Access {
  enum class Role : std::uint8_t {
    Ordinary,
    Vouched,   ///< Through `assume_disjoint`.
    Owned,     ///< Within the item's part of a region.
    Subscript, ///< It takes the part of a region whose number is `offset`.
    Scratch,   ///< `object` is a number among the footprint's scratch.
    Counted,   ///< It takes a slot from an atomic counter, or goes to the slot that it has taken.
    Last = Counted
  };
  /// Who checks its bounds.
  enum class Check : std::uint8_t {
    AtLaunch,
    Fallback, ///< The launch tries; if it cannot prove them, the general variant checks them.
    InKernel,
    Last = InKernel
  };
  /// As `end`.
  static constexpr std::int64_t endOfObject = -1;

  std::uint32_t object = 0;
  TermId offset = 0;
  TermId bytes = 0;
  TermId guard = 0;
  /// The bytes of the object that it must stay within, as an array of `unit`s.
  std::int64_t begin = 0;
  std::int64_t end = endOfObject;
  std::int64_t unit = 1;
  Role role = Role::Ordinary;
  bool writes = false;
  bool isAtomic = false;
  /// Whether it runs whenever its guard holds.
  bool isCertain = true;
  /// Whether it is a reduction's operator that makes it, and so any item.
  bool isShared = false;
  Check check = Check::AtLaunch;
  /// Among the footprint's texts.
  std::uint32_t name = 0;
  std::uint32_t location = 0;
  /// Stores to one object that have the same number here, other than 0, store the same constant.
  std::uint32_t constant = 0;
  /// True if its object is a row, about which the formulas say nothing.
  bool isToRow = false;

  /// True if the inspector checks its bounds. The kernel's own check is then a fallback.
  bool isVerified = false;

  void fields(auto &archive) {
    archive(object, offset, bytes, guard, begin, end, unit, role, writes, isAtomic, isCertain,
            isShared, check, name, location);
    if (archive.version >= 4)
      archive(constant, isToRow, isVerified);
  }
};

/// What must hold at one instruction: an index lies within its array or its dimension, or a
/// division has a result.
struct Requirement {
  /// The condition that the instruction runs, and that the requirement does not hold there.
  TermId broken = 0;
  /// These are the arguments of `format`.
  TermId first = 0;
  TermId second = 0;
  /// False if data decides whether the instruction runs.
  bool isCertain = true;
  /// Those that only the kernel checks are not listed.
  Access::Check check = Access::Check::AtLaunch;
  /// Among the footprint's texts. The format is as in `Site`.
  std::uint32_t format = 0;
  std::uint32_t location = 0;

  void fields(auto &archive) { archive(broken, first, second, isCertain, check, format, location); }
};

/// Every item accesses `bytes` bytes of an object, provided that all of `starts` are one linear
/// form in the item's indices. That holds unless an index wraps.
struct Run {
  std::uint32_t object = 0;
  std::vector<TermId> starts;
  std::int64_t bytes = 0;

  void fields(auto &archive) { archive(object, starts, bytes); }
};

/// In a kernel of teams, each team counts as one item, and its phases as loops. This says what
/// happens within one run of such a loop.
struct Phase {
  /// The item's indices in its team.
  std::vector<TermId> members;
  /// The counters and unknowns that belong to the team, and so are equal for all its items.
  std::vector<TermId> shared;
  std::vector<std::uint32_t> accesses;

  void fields(auto &archive) { archive(members, shared, accesses); }
};

struct Scratch {
  /// Its number of elements, which depends only on inputs.
  TermId count = 0;
  std::int64_t unit = 1;
  /// Among the footprint's texts.
  std::uint32_t name = 0;

  void fields(auto &archive) { archive(count, unit, name); }
};

struct Footprint {
  std::vector<Term> terms;
  std::vector<Input> inputs;
  std::vector<Access> accesses;
  std::vector<std::string> texts;
  /// Runs that are written whatever the data.
  std::vector<Run> covers;
  /// Runs that the fast variant moves for several items at once. Item 0's must be well aligned.
  std::vector<Run> denseRuns;

  /// 0 unless the kernel is one of teams.
  std::uint32_t teamItems = 0;
  std::vector<Phase> phases;
  std::vector<Scratch> scratch;

  std::vector<Requirement> requirements;

  void fields(auto &archive) {
    archive(terms, inputs, accesses, texts, covers, denseRuns);
    if (archive.version >= 2)
      archive(teamItems, phases, scratch);
    if (archive.version >= 3)
      archive(requirements);
  }
};

/// The indices from `lower` up to, but without, `lower + count`.
struct Axis {
  std::int64_t lower = 0;
  std::int64_t count = 0;

  bool operator==(const Axis &) const = default;
};

} // namespace gpuc::abi
