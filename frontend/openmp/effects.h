// Decides whether code may run another number of times than the program says, or on another thread.
#pragma once

#include "frontend/openmp/uses.h"

#include <llvm/ADT/SetVector.h>

namespace gpuc::frontend::openmp {

using Variables = llvm::SetVector<Variable>;

enum class Allowed : std::uint8_t {
  /// It only reads memory, and computes.
  Nothing,
  /// It may also call const methods whose bodies are in other files, and count the processors.
  Accessors,
  /// It may also write memory and print, but still cannot tell which thread runs it.
  Writes
};

/// Returns the first part of a statement that does more than is allowed, or null. It follows calls.
/// The statement may assign the variables that it declares, and those in `own`.
const clang::Stmt *findEffect(const clang::Stmt *statement, Allowed allowed,
                              const Variables &own = {});

} // namespace gpuc::frontend::openmp
