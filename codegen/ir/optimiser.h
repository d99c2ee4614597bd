// Runs LLVM's own passes.
#pragma once

#include <llvm/ADT/StringSet.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/StandardInstrumentations.h>

namespace gpuc::codegen {

class Optimiser {
public:
  /// Without a target machine, no pass invents or recognises a call of the C library.
  explicit Optimiser(llvm::TargetMachine *machine = nullptr);

  /// Lets a target add passes of its own to the default pipelines.
  llvm::PassBuilder &extensionPoints() { return builder; }

  /// These two run a pipeline that is written in the syntax of `opt -passes`.
  void run(llvm::Module &module, llvm::StringRef pipeline);
  void run(llvm::ArrayRef<llvm::Function *> some, llvm::StringRef pipeline);

  /// Runs one over a module, where passes over single functions and their loops leave `spared` out.
  void runWithout(llvm::Module &module, llvm::StringRef pipeline,
                  llvm::ArrayRef<llvm::Function *> spared);

  /// Runs the fixed clean-up that every verdict is based on. That assumes nothing about aliasing,
  /// and keeps the types in address computations, which tell the analysis what array is meant.
  void simplify(llvm::Function &function);

  /// Also takes loads' values from earlier stores, which sees through a local that points into
  /// itself, as Eigen's do. Accesses are apart only if their addresses show it.
  void forwardStores(llvm::Function &function);

private:
  /// Functions are listed by name, since a pass that changes a signature makes a new function.
  llvm::StringSet<> skipped;
  llvm::PassInstrumentationCallbacks callbacks;
  /// This feeds `-ftime-trace`.
  llvm::TimeProfilingPassesHandler timing;
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder;
  llvm::FunctionPassManager cleanUp;
};

} // namespace gpuc::codegen
