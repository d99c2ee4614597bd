// The operator of a reduction or a scan, as the compiler tries it out.
#pragma once

#include "codegen/ir/interpreter.h"

namespace gpuc::codegen {

/// It belongs to one instance of `fold(op, total, value)`.
struct Operator {
  struct Number {
    llvm::Type *type;
    std::uint64_t offset;
  };

  llvm::Function &fold;
  llvm::Type *type;
  bool mustCommute;
  /// These are the numbers in a value. Of a long array, some speak for all.
  llvm::SmallVector<Number> numbers = {};
  bool hasAllNumbers = false;
  bool readsOtherData = false;
  /// If it writes other data, prints or can fail, then calling it more often would show.
  bool hasEffects = false;
  /// This is where the user has written it.
  llvm::DebugLoc place = {};

  void listNumbers();
  /// Makes a value whose number `k` is `valueOf(k)`, and returns its address.
  std::uint64_t store(Interpreter &interpreter,
                      llvm::function_ref<double(std::size_t)> valueOf) const;
  /// Runs a function with the parameters of `fold`.
  static Interpreter::End run(Interpreter &interpreter, llvm::Function &function,
                              std::uint64_t total, std::uint64_t value);
};

/// `std::max(a, b)` keeps a NaN on one side and drops it on the other, so a partial result that
/// starts with one would hide all its numbers. This makes a NaN lose on both sides, as it does in
/// the serial loop, along with what is picked together with it. If it `followsRight`, a NaN that
/// wins on the right, as in `a > b ? a : b`, wins on both sides instead.
void treatNansAlike(Operator &op, bool followsRight);

} // namespace gpuc::codegen
