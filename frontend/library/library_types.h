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

inline bool isOneOf(llvm::StringRef name, std::initializer_list<llvm::StringRef> names) {
  return llvm::is_contained(names, name);
}

/// Whether `declaration` is somewhere in the namespace at the top that has this name.
bool isIn(const clang::Decl &declaration, llvm::StringRef outermost);
bool isStandard(const clang::Decl &declaration);

/// Whether a file belongs to a library that is often included without `-isystem`.
bool isLibraryFile(llvm::StringRef path);

const Container *findContainer(const clang::CXXRecordDecl &record);

/// For a type of the standard library that can never cross.
std::optional<Refusal> findRefusal(const clang::CXXRecordDecl &record);

Refusal refusePointer(clang::QualType type);

} // namespace gpuc::frontend
