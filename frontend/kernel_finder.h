// The part of a pass that is the same on the host and for a device.
#pragma once

#include "abi/signature.h"

#include <clang/AST/ASTConsumer.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>

namespace clang {
class CompilerInstance;
class CXXMethodDecl;
} // namespace clang

namespace gpuc::frontend {

struct Header {
  std::string path;
  bool isSystem = false;
};

/// What one pass makes of a source file.
struct Unit {
  abi::Signatures signatures;
  std::unique_ptr<llvm::LLVMContext> context = std::make_unique<llvm::LLVMContext>();
  /// Null if the file has no kernels, or does not parse.
  std::unique_ptr<llvm::Module> module;
  /// Whether the module declares a function whose body the pass has skipped.
  bool lacksBodies = false;
  std::vector<abi::Diagnostic> errors;
  /// The files that a further pass has read.
  std::vector<Header> headers;
};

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

  /// Whether the file defines a `[[gpuc::device]]` function.
  [[nodiscard]] bool servesOtherFiles() const;

  /// Also gives the traits' functions, in the order of `Signatures::countFunctions`.
  Unit describe(llvm::ArrayRef<const clang::FunctionDecl *> kernels,
                std::vector<clang::CXXMethodDecl *> &countFunctions);

  clang::CompilerInstance &compiler;

private:
  std::vector<clang::Decl *> definitions;
};

} // namespace gpuc::frontend
