// What kernels use of the host's beside their captures: the globals that they name, and the
// functions that they may call through the host's pointers and virtual tables.
#pragma once

#include "frontend/kernels/kernel_module.h"
#include "frontend/kernels/type_graph.h"

#include <deque>

namespace gpuc::frontend {

struct Callee {
  clang::FunctionDecl *function = nullptr;
  /// This is its name in the module, once that defines it.
  std::string symbol = {};
};

class HostSymbolFinder {
public:
  HostSymbolFinder(clang::ASTContext &ast, Unit &described) : context(ast), unit(described) {}

  /// Returns true if a capture or a global leads to a function pointer or to a virtual table.
  bool mayDispatch(const Declarations &declarations, TypeGraph &graph) const;

  /// Adds to `roots` what the module's calls through pointers may lead to. Returns true if there
  /// was anything new, so that the module must be generated again.
  bool findCallees(const Declarations &declarations, std::vector<Root> &roots);

  /// Adds the callees and the globals to the types, and lists them in the kernels' metadata.
  void describe(const Declarations &declarations, TypeGraph &graph);

private:
  [[nodiscard]] std::vector<const llvm::Constant *> reachedFrom(const abi::Kernel &kernel) const;

  clang::ASTContext &context;
  Unit &unit;
  /// These are the file's virtual functions, and those whose addresses it takes.
  std::optional<std::vector<clang::FunctionDecl *>> candidates;
  std::deque<Callee> callees;
};

} // namespace gpuc::frontend
