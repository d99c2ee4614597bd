// Builds the terms of a footprint. Equal terms get one number, and constants are folded.
#pragma once

#include "abi/footprint.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/UniqueVector.h>

#include <map>

namespace gpuc::codegen {

using abi::TermId;

class Terms {
public:
  using Kind = abi::Term::Kind;

  /// What a term is made of, through all its operands.
  struct Traits {
    bool hasItem = false;
    bool hasInput = false;
    /// Something that no launch knows: a loaded value, or how often a loop repeats.
    bool hasData = false;
    /// Such a thing that the launch's values do not even confine.
    bool hasUnknown = false;
    /// An input elsewhere than in sums and products, where no sample can speak for all values.
    bool dependsOnLaunch = false;
    /// Something that changes goes into a division, a mask or a product with another such thing,
    /// or is listed. The solver may then have to guess.
    bool isIntricate = false;
    /// The depth of the innermost loop within which it changes.
    unsigned depth = 0;
    unsigned height = 0;
  };

  /// A constant, plus a multiple of each of some terms.
  struct Sum {
    std::map<TermId, std::int64_t> parts;
    std::int64_t constant = 0;
  };

  /// Bytes within one of the kernel's cells.
  struct Input {
    std::uint32_t cell = 0;
    std::int64_t offset = 0;
    std::int64_t bytes = 0;

    auto operator<=>(const Input &) const = default;
  };

  /// As conditions, these are false and true.
  static constexpr TermId zero = 0;
  static constexpr TermId one = 1;

  Terms();

  [[nodiscard]] const std::vector<abi::Term> &all() const { return terms; }
  [[nodiscard]] const Traits &traitsOf(TermId term) const { return traits[term]; }
  [[nodiscard]] std::optional<std::int64_t> constantOf(TermId term) const;
  /// Whether a launch is sure to get an exact answer about a term.
  [[nodiscard]] bool isPlain(TermId term) const {
    return !traits[term].hasData && !traits[term].isIntricate && traits[term].height <= 100;
  }
  /// The solver recurses, so the walker gives up on such a term.
  [[nodiscard]] bool isTooDeep(TermId term) const { return traits[term].height > 2048; }

  TermId make(abi::Term term);
  TermId make(Kind kind, TermId a, TermId b = 0, TermId c = 0) { return make({kind, 0, a, b, c}); }
  TermId constant(std::int64_t value) { return make({.value = value}); }
  TermId input(Input source);

  [[nodiscard]] const Input &sourceOf(const abi::Term &term) const {
    return inputs[term.value + 1];
  }
  /// Each of these three is different from all others. `depth` is that of the loop that makes it.
  TermId unknown(unsigned bits, unsigned depth, bool isUniform = false);
  TermId unknownCondition(unsigned depth, bool isUniform = false);
  TermId upTo(TermId limit, unsigned depth);

  TermId add(TermId a, TermId b) { return make(Kind::Add, a, b); }
  TermId multiply(TermId a, TermId b) { return make(Kind::Multiply, a, b); }
  TermId negate(TermId a) { return multiply(a, constant(-1)); }
  TermId subtract(TermId a, TermId b) { return add(a, negate(b)); }
  TermId wrap(TermId a, unsigned bits, bool isSigned);
  TermId exact(TermId a, unsigned bits);
  TermId less(TermId a, TermId b) { return make(Kind::Less, a, b); }
  TermId equal(TermId a, TermId b) { return make(Kind::Equal, a, b); }
  TermId invert(TermId a) { return make(Kind::Not, a); }
  TermId both(TermId a, TermId b) { return make(Kind::And, a, b); }
  TermId either(TermId a, TermId b) { return make(Kind::Or, a, b); }
  TermId select(TermId condition, TermId a, TermId b) {
    return make(Kind::Select, condition, a, b);
  }
  TermId least(TermId a, TermId b) { return select(less(a, b), a, b); }
  TermId greatest(TermId a, TermId b) { return select(less(a, b), b, a); }

  /// Replaces `from` with `to` throughout.
  TermId substitute(TermId term, TermId from, TermId to);
  /// A weaker condition, or with `truth` false a stronger one, that depends on no data.
  TermId withoutData(TermId condition, bool truth = true);
  /// What a term is if nothing wraps that depends on the item or, with `isExact`, modulo 2^64.
  [[nodiscard]] Sum unwrapped(TermId term, bool isExact = false) const;

private:
  std::optional<TermId> foldArithmetic(const abi::Term &term);
  std::optional<TermId> foldWrap(const abi::Term &term);
  std::optional<TermId> foldCondition(const abi::Term &term);
  [[nodiscard]] bool areOpposite(TermId a, TermId b) const;

  std::vector<abi::Term> terms;
  std::vector<Traits> traits;
  llvm::UniqueVector<Input> inputs;
  std::map<abi::Term, TermId> numbers;
  std::map<std::array<TermId, 3>, TermId> substitutions;
  llvm::DenseMap<std::pair<TermId, unsigned>, TermId> relaxed;
};

} // namespace gpuc::codegen
