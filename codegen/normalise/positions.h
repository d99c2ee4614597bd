// Computes, beside a pointer, where it lies in the array that it comes from.
//
// The position is an integer of its own, with a phi for each of the pointer's phis. Subtracting
// addresses instead would keep every local array out of the registers, and hide the index from the
// analysis.
#pragma once

#include "codegen/ir/accesses.h"

#include <llvm/ADT/SetVector.h>

namespace gpuc::codegen {

/// Both are 64-bit integers.
struct Position {
  llvm::Value *offset = nullptr;
  llvm::Value *size = nullptr;
};

class Positions {
public:
  struct Rules {
    /// Returns whether an array starts at a pointer. Marks that are no starts are passed through.
    llvm::function_ref<bool(const llvm::Value &)> isStart;
    /// Returns the position of a start. The builder stands right after it.
    llvm::function_ref<Position(llvm::IRBuilderBase &, llvm::Value &)> positionOf;
    /// If this is false, a pointer keeps its position when it moves.
    bool countsBytes = true;
  };

  /// The ways by which a pointer is made.
  struct Ways {
    llvm::SmallSetVector<llvm::Value *, 2> starts;
    llvm::SmallVector<const llvm::GetElementPtrInst *> steps;
    /// True if a way begins at something other than a start.
    bool hasOthers = false;
  };

  Positions(llvm::Function &searched, Rules given) : function(searched), rules(given) {}

  /// Arrays nest. With a `depth`, these two pass so many starts, and take the next.
  [[nodiscard]] Ways waysTo(llvm::Value *pointer, unsigned depth) const;
  /// Where the pointer comes from no start, its position is far within a huge array.
  Position of(llvm::Value *pointer, unsigned depth);

  static Position unbounded(llvm::IRBuilderBase &builder);

private:
  Position derive(llvm::Value &pointer, unsigned depth);

  llvm::Function &function;
  Rules rules;
  llvm::DenseMap<std::pair<llvm::Value *, unsigned>, Position> known;
};

/// Returns the pointer that a step, a cast or a mark is made of, or null for any other value.
llvm::Value *sourceOf(const llvm::Value &pointer);

/// Returns whether the bounds that are already required in its block keep an access within `bytes`
/// bytes from `start`.
bool staysWithin(const Access &access, const llvm::Value *start, std::int64_t bytes);

/// Returns the name of the variable or member that a pointer leads into, if the IR has one.
std::string nameOfArray(const llvm::Value *pointer);

} // namespace gpuc::codegen
