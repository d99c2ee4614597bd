#include "codegen/host/late_bundle.h"

#include "codegen/host/records.h"

#include <llvm/CodeGen/Passes.h>
#include <llvm/CodeGen/TargetPassConfig.h>
#include <llvm/Pass.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

bool isLastDefinition(const Function &function) {
  return std::all_of(std::next(function.getIterator()), function.getParent()->end(),
                     std::mem_fn(&Function::isDeclarationForLinker));
}

class FillBundle : public FunctionPass {
public:
  explicit FillBundle(LateBundle::Maker maker) : FunctionPass(id), make(std::move(maker)) {}

  [[nodiscard]] StringRef getPassName() const override { return "Wait for the GPUs' images"; }
  void getAnalysisUsage(AnalysisUsage &usage) const override { usage.setPreservesAll(); }

  bool runOnFunction(Function &function) override {
    Module &module = *function.getParent();
    if (!isLastDefinition(function) || !lacksBundle(module, RecordNames::withinFile()))
      return false;
    if (Expected<std::string> bundle = make())
      defineBundle(module, RecordNames::withinFile(), *bundle);
    else
      module.getContext().emitError(toString(bundle.takeError()));
    return false;
  }

private:
  /// LLVM tells passes apart by this address.
  static inline char id = 0;
  LateBundle::Maker make;
};

} // namespace

LateBundle::LateBundle(Maker make)
    : registration([maker = std::move(make)](TargetMachine &machine, PassManagerBase &,
                                             TargetPassConfig *passes) {
        // That pass runs at every -O, shortly before a function is printed.
        if (machine.getTargetTriple().isX86())
          passes->insertPass(&FuncletLayoutID, new FillBundle(maker));
      }) {}

} // namespace gpuc::codegen
