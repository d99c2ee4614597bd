// The sources of kernels. Each kernel is an instantiation of `gpuc::detail::descriptor_of`, and a
// source is one way in which programs ask for those. It says what else it knows of its own.
#pragma once

#include "abi/signature.h"

#include <clang/AST/DeclTemplate.h>

namespace gpuc::frontend {

/// A place in the program that offers kernels, and runs on the host if one of them is refused.
struct Offer {
  abi::Location location;
  /// Such as `std::sort`.
  std::string name;
  /// These are positions among the file's kernels.
  std::vector<std::size_t> kernels;
  /// This says why there are none, if that is worth saying.
  std::string refusal;
};

struct SourceSearch {
  clang::ASTContext &context;
  /// These are the file's top-level declarations outside system headers.
  llvm::ArrayRef<clang::Decl *> ownCode;
  llvm::ArrayRef<const clang::FunctionDecl *> kernels;
};

struct KernelPlan {
  /// Each kernel has the dimensions of its space that are constants.
  std::vector<std::array<std::optional<abi::Axis>, 4>> knownAxes;
  std::vector<Offer> offers;

  [[nodiscard]] bool isOffered(std::size_t kernel) const;
};

using KernelSource = void (*)(const SourceSearch &search, KernelPlan &plan);

/// These return the parts of what `descriptor_of` is instantiated for.
const clang::ClassTemplateSpecializationDecl &closureOf(const clang::FunctionDecl &kernel);
const clang::CXXRecordDecl *bodyOf(const clang::CXXRecordDecl &closure);
std::uint32_t rankOfClosure(const clang::CXXRecordDecl &closure);

} // namespace gpuc::frontend
