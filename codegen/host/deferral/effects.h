// What one instruction of the host means for data that is still on the device.
#pragma once

#include <llvm/IR/Instructions.h>

namespace gpuc::codegen::deferral {

struct Access {
  enum class Kind : std::uint8_t {
    Read,
    Write,
    /// Nothing will read what it holds: it goes back to the allocator, or all of it is overwritten.
    Free,
    /// Reads up to a null character, and has no `bytes`.
    ReadString,
  };

  Kind kind = Kind::Read;
  /// A pointer, or a vector of them.
  llvm::Value *pointer = nullptr;
  llvm::Value *bytes = nullptr;
  /// A factor on `bytes`, or null.
  llvm::Value *count = nullptr;
  /// A copy reads as many bytes here. If the two overlap, its target is written and not `Free`.
  llvm::Value *source = nullptr;
};

/// What only the running program can tell about a library call. See runtime/host_calls.cpp.
enum class Precaution : std::uint8_t { None, StandardOutput, File, Stream, Free, Delete, Clock };

struct Effect {
  enum class Kind : std::uint8_t {
    /// It uses no memory of the program's beyond `accesses`, and cannot signal another thread.
    Known,
    Launch,
    /// A call of `callee`, whose body in this module is the one that runs.
    Call,
    /// The remainder must be back on the host before it.
    Barrier,
  };

  Kind kind = Kind::Known;
  /// Without those that cannot meet deferred data.
  llvm::SmallVector<Access, 2> accesses;
  llvm::Function *callee = nullptr;
  Precaution precaution = Precaution::None;
  /// The `FILE`, the `std::ostream` or the block of unknown size that the precaution is about.
  llvm::Value *subject = nullptr;
  /// Of a known call. Under `-fno-exceptions` the IR does not show it.
  bool mayThrow = false;
};

} // namespace gpuc::codegen::deferral
