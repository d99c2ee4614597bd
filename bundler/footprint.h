// What is known of a kernel's accesses, as formulas over values that are fixed at launch, and the
// solver that evaluates them.
//
// All arithmetic is modulo 2^64, as in the machine. Where the kernel widens a narrower integer, the
// formula holds only if that integer did not wrap, which a `Fit` states and the launch checks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace gpuc::bundler {

/// A node of an expression. Its operands are earlier nodes.
struct Term {
  enum class Kind : std::uint8_t {
    Constant,  ///< `a`.
    Parameter, ///< The signed integer of `b` bytes at position `a` of the parameters.
    Add,
    Multiply,
    SignExtend, ///< The low `b` bits of term `a`.
    ZeroExtend,
    ShiftRight, ///< Term `a`, by `b` bits, keeping its sign.
    Last = ShiftRight
  };
  Kind kind = Kind::Constant;
  std::int64_t a = 0;
  std::int64_t b = 0;

  auto operator<=>(const Term &) const = default;
  void fields(auto &archive) { archive(kind, a, b); }
};

/// `constant + base + steps[0] * i0 + steps[1] * i1 + ...`, where `base` and `steps` are terms.
struct Affine {
  std::int64_t constant = 0;
  std::uint32_t base = 0;
  std::vector<std::uint32_t> steps;

  auto operator<=>(const Affine &) const = default;
  void fields(auto &archive) { archive(constant, base, steps); }
};

/// The condition that `value` fits an integer type for every item.
struct Fit {
  Affine value;
  std::uint8_t bits = 0;
  bool isSigned = false;

  auto operator<=>(const Fit &) const = default;
  void fields(auto &archive) { archive(value, bits, isSigned); }
};

/// Every item accesses `bytes` bytes at `offset` in an object, provided that all `fits` hold.
struct Run {
  std::uint32_t object = 0;
  Affine offset;
  std::uint64_t bytes = 0;
  std::vector<Fit> fits;

  void fields(auto &archive) { archive(object, offset, bytes, fits); }
};

struct Footprint {
  std::vector<Term> terms;
  /// Runs that are written whatever the data.
  std::vector<Run> covers;
  /// Runs that the fast variant moves for several items at once. Item 0's must be 16-byte aligned.
  std::vector<Run> streams;

  void fields(auto &archive) { archive(terms, covers, streams); }
};

/// The indices from `lower` up to, but without, `lower + count`.
struct Axis {
  std::int64_t lower = 0;
  std::int64_t count = 0;
};

struct ByteRange {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// A footprint's formulas with the values of one launch.
class Solver {
public:
  /// `space` is not empty, and outlives the queries.
  void bind(const Footprint &footprint, const std::byte *parameters, std::span<const Axis> space);

  [[nodiscard]] bool holds(std::span<const Fit> fits) const;

  /// The value for the item whose indices are all 0.
  [[nodiscard]] std::int64_t origin(const Affine &form) const;

  /// The bytes that the items' runs fill together, or an empty range if they may leave a gap.
  [[nodiscard]] ByteRange filled(const Run &run) const;

private:
  bool bounds(const Affine &form, ByteRange &inclusive) const;

  std::vector<std::int64_t> values;
  std::span<const Axis> axes;
};

} // namespace gpuc::bundler
