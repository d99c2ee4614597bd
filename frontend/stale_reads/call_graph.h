// What the check needs to know of functions whose bodies it does not enter.
#pragma once

#include <clang/AST/DeclCXX.h>
#include <llvm/ADT/DenseSet.h>

#include <map>

namespace gpuc::frontend {

/// What a function may do, itself or through the user's other functions.
struct Effects {
  bool launches = false;
  /// Whether it calls a function of the user's that is defined in another file.
  bool isOpaque = false;
  /// Whether it may give a new target to a pointer or a view of its caller's.
  bool repoints = false;
};

/// How a class's methods change its pointers and views.
struct MemberChanges {
  /// Whether one that may change any is defined in another file.
  bool areUnknown = false;
  llvm::DenseSet<const clang::FieldDecl *> assigned;
  std::vector<std::pair<const clang::FieldDecl *, const clang::FieldDecl *>> swapped;
};

MemberChanges findMemberChanges(const clang::CXXRecordDecl &record);

class CallGraph {
public:
  /// `definitions` are all of the user's functions.
  CallGraph(clang::ASTContext &ast, llvm::ArrayRef<const clang::FunctionDecl *> definitions)
      : context(ast), functions(definitions) {}

  Effects effectsOf(const clang::FunctionDecl &function);

  /// False for a function that only kernels call, and for one in a header that this file does not
  /// call, since another file's kernels may.
  bool runsOnHost(const clang::FunctionDecl &function);

private:
  using Functions = llvm::DenseSet<const clang::FunctionDecl *>;
  Functions findHostFunctions() const;

  clang::ASTContext &context;
  llvm::ArrayRef<const clang::FunctionDecl *> functions;
  std::map<const clang::FunctionDecl *, Effects> effects;
  std::optional<Functions> hostFunctions;
};

} // namespace gpuc::frontend
