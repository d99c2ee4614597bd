// The part of a parse that is the same on the host and for a device.
#pragma once

#include "frontend/kernels/kernel_module.h"

#include <clang/AST/ASTConsumer.h>

namespace gpuc::frontend {

/// Kernels are generated in a device mode, whose name mangling asks the AST for the host's target.
/// If this returns true, the caller takes the target away again once the AST exists.
bool lendHostTarget(clang::CompilerInstance &compiler);

class KernelFinder : public clang::ASTConsumer {
public:
  explicit KernelFinder(clang::CompilerInstance &instance);

  bool HandleTopLevelDecl(clang::DeclGroupRef group) override;
  void HandleCXXStaticMemberVarInstantiation(clang::VarDecl *variable) override;

protected:
  /// The instantiations of `gpuc::detail::descriptor_of`, one for each kernel.
  [[nodiscard]] std::vector<const clang::FunctionDecl *> findKernels() const;

  [[nodiscard]] KernelPlan plan(llvm::ArrayRef<const clang::FunctionDecl *> kernels) const;

  /// Whether the file defines a `[[gpuc::device]]` function.
  [[nodiscard]] bool servesOtherFiles() const;

  /// Also gives the declarations of `Signatures::hostSymbols`.
  Unit describe(llvm::ArrayRef<const clang::FunctionDecl *> kernels,
                std::vector<clang::NamedDecl *> &hostSymbols);

  /// Has this parse read OpenMP's loops with the survey's insertions, before it starts.
  void rewriteOpenMp(std::shared_ptr<const openmp::Rewrites> rewrites);

  clang::CompilerInstance &compiler;
  /// It is null without -fgpuc-openmp.
  std::shared_ptr<const openmp::Rewrites> openMp;

private:
  Definitions definitions;
};

} // namespace gpuc::frontend
