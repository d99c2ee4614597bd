// Follows the divisions by which a kernel of one dimension takes its index apart, as in `i / n` and
// `i % n`, from one item to a later one.
//
// A *step* leads to the next item, or to the one a row further on. With each step, a value that is
// computed from the index and the parameters alone gains a fixed amount. At a division, one of two
// things then happens:
//
// - The dividend gains a row, and the divisor is a row's length. The quotient gains 1, and the
//   remainder stays.
// - Otherwise the quotient stays, and the remainder gains what the dividend does.
//
// So only the first item has to divide. This holds as long as no dividend is negative, no remainder
// reaches its divisor and nothing wraps. The first item also works out how much *room* that leaves,
// and its caller takes no step beyond it.
#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

namespace gpuc::codegen {

/// A row that is shorter than this is not worth treating as one.
inline constexpr std::int64_t shortestRow = 16;

class Divisions {
public:
  /// This says whether a load in the item gets one of the launch's parameters.
  using IsParameter = llvm::function_ref<bool(const llvm::Instruction &)>;

  /// The item's arguments before `index` must be the same for all items. A step adds 1 to the
  /// index, or else `rowLength`, which the caller must find positive and less than 2^31 as a signed
  /// number.
  Divisions(llvm::Argument &index, IsParameter isParameter, llvm::Value *rowLength = nullptr);

  [[nodiscard]] llvm::ArrayRef<llvm::BinaryOperator *> all() const { return divisions; }

  /// Returns the divisor that is most likely the length of a row, or null if the item takes no
  /// quotient of its index. A wrong guess leaves no room, and so costs only speed.
  [[nodiscard]] llvm::Value *guessRowLength() const;

  /// The results hold only if there is room for a step.
  struct First {
    /// There is one for each division.
    llvm::SmallVector<llvm::Value *> results;
    /// These two have 64 bits without a sign. The first limits the number of steps, and the second
    /// that number times a row's length.
    llvm::Value *roomInSteps = nullptr;
    llvm::Value *roomInItems = nullptr;
  };

  /// `arguments` stand for the item's, up to its index. The code is safe for any values, also where
  /// the item itself would not have divided.
  First computeFirst(llvm::IRBuilderBase &builder, llvm::ArrayRef<llvm::Value *> arguments) const;
  /// Returns the length of a row in the same way, with 64 bits. It needs no index.
  llvm::Value *computeRowLength(llvm::IRBuilderBase &builder,
                                llvm::ArrayRef<llvm::Value *> arguments) const;

  /// Replaces the divisions in a copy of the item. `steps` and `items`, which is their distance
  /// from the first item, have 32 bits and are not negative.
  void replace(llvm::ValueToValueMapTy &copies, llvm::ArrayRef<llvm::Value *> results,
               llvm::Value *steps, llvm::Value *items) const;

private:
  struct Gain {
    std::int64_t ones = 0;
    std::int64_t rows = 0;

    bool operator==(const Gain &) const = default;
    [[nodiscard]] bool isSimple() const { return ones >= 0 && rows >= 0 && ones + rows <= 1; }
  };
  class Copier;

  [[nodiscard]] std::optional<Gain> gainOf(const llvm::Value *value) const;
  [[nodiscard]] std::optional<Gain> derive(const llvm::Instruction &instruction) const;
  [[nodiscard]] std::optional<Gain> deriveDivision(const llvm::Instruction &division) const;
  [[nodiscard]] bool isRowLength(llvm::Value *value) const;

  llvm::Value *row;
  llvm::DenseMap<const llvm::Value *, Gain> gains;
  /// These values depend on the index, although some gain nothing.
  llvm::DenseSet<const llvm::Value *> varying;
  llvm::SmallVector<llvm::BinaryOperator *> divisions;
};

} // namespace gpuc::codegen
