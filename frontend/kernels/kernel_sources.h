// The sources of kernels. Each kernel is an instantiation of `gpuc::detail::descriptor_of`, and a
// source is one way in which programs ask for those. It says what else it knows of its own.
#pragma once

#include "frontend/kernels/kernel_names.h"
#include "frontend/openmp/rewrites.h"

#include <clang/AST/ASTContext.h>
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
  abi::Diagnostic refusal;
  /// These kernels are tried first, and to refuse one costs only speed. The key is the number of
  /// inner loops that it has as further dimensions.
  std::map<unsigned, std::size_t> widened = {};

  /// A race makes it run on one thread or as it is written; or it may be no mistake at all.
  enum class AtRace : std::uint8_t { OneThread, AsWritten, NoFault };
  AtRace atRace = AtRace::OneThread;
  /// This is the program's own function that the kernels run, if there is one.
  const clang::CXXRecordDecl *function = nullptr;
  /// True if that is a lambda of another function, which has passed it on to the call.
  bool isPassedOn = false;
};

struct SourceSearch {
  clang::ASTContext &context;
  /// These are the file's top-level declarations outside system headers.
  llvm::ArrayRef<clang::Decl *> ownCode;
  llvm::ArrayRef<const clang::FunctionDecl *> kernels;
  /// It is null without -fgpuc-openmp.
  const openmp::Rewrites *openMp;
};

struct KernelPlan {
  /// Each kernel has the dimensions of its space that are constants.
  std::vector<std::array<std::optional<abi::Axis>, 4>> knownAxes;
  std::vector<KernelName> names;
  std::vector<Offer> offers;
  /// A GPU's parse has substitutes for these directives of OpenMP, so kernels may hold them.
  std::set<abi::Location> substituted;
  bool offloadsOpenMp = false;

  [[nodiscard]] bool isOffered(std::size_t kernel) const;
};

using KernelSource = void (*)(const SourceSearch &search, KernelPlan &plan);

/// Returns true if the declaration lies in the namespace `gpuc`.
bool isWithinLibrary(const clang::Decl &decl);

/// These return the parts of what `descriptor_of` is instantiated for.
const clang::ClassTemplateSpecializationDecl &closureOf(const clang::FunctionDecl &kernel);
const clang::CXXRecordDecl *bodyOf(const clang::CXXRecordDecl &closure);
std::uint32_t rankOfClosure(const clang::CXXRecordDecl &closure);

/// Returns null if the closure has no such member.
template <class T> const T *memberOf(const clang::CXXRecordDecl &closure, llvm::StringRef name) {
  return closure.lookup(&closure.getASTContext().Idents.get(name)).find_first<T>();
}

/// These are the arguments of `gpuc::detail::openmp::shape`.
struct LoopShape {
  std::size_t number;
  unsigned added;
  bool isNarrow;
};
/// Returns nothing unless the closure is an OpenMP loop's.
std::optional<LoopShape> loopShapeOf(const clang::CXXRecordDecl &closure);

/// Returns the type of the closure's space if it is an instance of that template, or else null.
const clang::ClassTemplateSpecializationDecl *spaceOf(const clang::CXXRecordDecl &closure,
                                                      llvm::StringRef name);

} // namespace gpuc::frontend
