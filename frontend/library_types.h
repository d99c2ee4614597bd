// What the front end knows of the standard library's types and of gpuc's own.
#pragma once

#include <clang/AST/DeclCXX.h>

namespace gpuc::frontend {

/// A type whose members point to data that can cross. The members' names are those of libstdc++
/// and of libc++.
struct Container {
  llvm::StringRef name;
  std::array<llvm::StringRef, 2> pointer;
  /// With neither of these two, it refers to one object, or its type fixes its length.
  std::array<llvm::StringRef, 2> end;
  std::array<llvm::StringRef, 2> count;
  bool isReference = false;
  bool ownsElements = false;
  bool isVouched = false;
};

/// Why something cannot cross, to follow its name, and what to do instead.
struct Refusal {
  std::string reason;
  std::string fix;
};

const Container *findContainer(const clang::CXXRecordDecl &record);

/// For a type of the standard library that can never cross.
std::optional<Refusal> findRefusal(const clang::CXXRecordDecl &record);

Refusal refusePointer(clang::QualType type);

} // namespace gpuc::frontend
