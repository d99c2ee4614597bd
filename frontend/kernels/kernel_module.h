// Generates the IR of a file's kernels.
//
// Every parse does this with a code generator of its own and with fixed options, so that the IR,
// and with it every verdict, is the same at each `-O` and under sanitizers or coverage.
#pragma once

#include "frontend/kernels/constants.h"
#include "frontend/kernels/kernel_sources.h"

#include <clang/AST/GlobalDecl.h>
#include <llvm/IR/Module.h>

namespace clang {
class CompilerInstance;
} // namespace clang

namespace gpuc::frontend {

struct Header {
  std::string path;
  bool isSystem = false;
};

/// What one parse makes of a source file.
struct Unit {
  abi::Signatures signatures;
  KernelPlan plan;
  std::unique_ptr<llvm::LLVMContext> context = std::make_unique<llvm::LLVMContext>();
  /// Null if the file has no kernels, or does not parse.
  std::unique_ptr<llvm::Module> module;
  /// Whether the module declares a function whose body the parse has skipped.
  bool lacksBodies = false;
  std::vector<abi::Diagnostic> errors;
  Constants constants;
  /// The files that a further parse has read.
  std::vector<Header> headers;
};

/// A function that the module must define, and where to put its name. One that serves other files
/// has no such place.
struct Root {
  clang::GlobalDecl function;
  std::string *name = nullptr;
  bool hasNarrowIndex = false;
  bool isOffered = false;
  /// Unless this is empty, the kernel is refused with it.
  std::string refusal = {};
  bool mayBeThin = false;
  /// These two are those of its `KernelName`.
  std::string qualifier = {};
  bool isWrapped = false;
};

/// What the module's functions and variables have been made from.
using Declarations = llvm::DenseMap<const llvm::Constant *, const clang::Decl *>;

/// The file's top-level declarations. Generating code can load more of them, from a precompiled
/// header or a module.
struct Definitions {
  std::vector<clang::Decl *> all;
  /// Unless this is null, it gets each new one.
  std::function<void(clang::Decl &)> listener;

  void add(clang::Decl *decl) {
    all.push_back(decl);
    if (listener)
      listener(*decl);
  }
};

/// A global that is mutable or initialised at run time is only declared in the module, so that
/// nothing can mistake its first value for its only one.
Declarations generateKernelModule(clang::CompilerInstance &compiler, Definitions &definitions,
                                  llvm::ArrayRef<Root> roots, Unit &unit);

} // namespace gpuc::frontend
