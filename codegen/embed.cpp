#include "codegen/embed.h"

#include "bundler/bundle.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

/// The two modules meet at these symbols, which are private once they are one.
constexpr StringLiteral sharedPrefix = "gpuc.";
constexpr StringLiteral countsName = "gpuc.counts";
/// The first that users may have, so that their globals' constructors find the bundle registered.
constexpr int registrationPriority = 101;

std::string recordName(std::size_t kernel) { return "gpuc.kernel." + std::to_string(kernel); }

struct Step : PassInfoMixin<Step> {
  explicit Step(std::function<void(Module &)> action) : change(std::move(action)) {}
  PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
    change(module);
    return PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }

  std::function<void(Module &)> change;
};

GlobalVariable *define(Module &module, const Twine &name, Constant *value, bool isConstant = true) {
  auto *variable = new GlobalVariable(module, value->getType(), isConstant,
                                      GlobalValue::ExternalLinkage, value, name);
  variable->setVisibility(GlobalValue::HiddenVisibility);
  variable->setAlignment(Align(8));
  variable->setNoSanitizeMetadata();
  return variable;
}

Constant *declare(Module &module, StringRef name) {
  GlobalVariable *variable =
      module.getOrInsertGlobal(name, PointerType::get(module.getContext(), 0));
  variable->setVisibility(GlobalValue::HiddenVisibility);
  return variable;
}

Constant *table(LLVMContext &context, ArrayRef<Constant *> pointers) {
  return ConstantArray::get(ArrayType::get(PointerType::get(context, 0), pointers.size()),
                            pointers);
}

Function *callerOf(Module &module, StringRef runtimeFunction, Constant *record) {
  IRBuilder<> builder(module.getContext());
  Function *function =
      Function::Create(FunctionType::get(builder.getVoidTy(), false), GlobalValue::InternalLinkage,
                       sharedPrefix + runtimeFunction, module);
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", function));
  builder.CreateCall(
      module.getOrInsertFunction(runtimeFunction, builder.getVoidTy(), builder.getPtrTy()), record);
  builder.CreateRetVoid();
  return function;
}

} // namespace

Embedding::Embedding(Module &cpu, StringRef bundle, std::vector<std::string> descriptorNames,
                     std::vector<std::string> countNames)
    : descriptors(std::move(descriptorNames)), countFunctions(std::move(countNames)) {
  LLVMContext &context = cpu.getContext();
  IRBuilder<> builder(context);
  GlobalVariable *bytes =
      define(cpu, sharedPrefix + "bundle", ConstantDataArray::getString(context, bundle, false));
  bytes->setSection(bundler::bundleSection);
  bytes->setAlignment(Align(bundler::imageAlignment));

  SmallVector<Constant *> entries;
  for (std::size_t kernel = 0; kernel < descriptors.size(); ++kernel) {
    for (const bundler::Variant variant : {bundler::Variant::Fast, bundler::Variant::General}) {
      Function *entry = cpu.getFunction(entryName(kernel, variant));
      if (entry)
        entry->setLinkage(GlobalValue::InternalLinkage);
      entries.push_back(entry ? entry : Constant::getNullValue(builder.getPtrTy()));
    }
  }
  Constant *record =
      define(cpu, sharedPrefix + "record",
             ConstantStruct::getAnon(
                 {bytes, builder.getInt64(bundle.size()),
                  define(cpu, sharedPrefix + "entries", table(context, entries)),
                  declare(cpu, countsName), Constant::getNullValue(builder.getPtrTy())}),
             false);
  for (std::size_t kernel = 0; kernel < descriptors.size(); ++kernel)
    define(cpu, recordName(kernel), ConstantStruct::getAnon({record, builder.getInt64(kernel)}));
  appendToGlobalCtors(cpu, callerOf(cpu, "__gpuc_register", record), registrationPriority);
  appendToGlobalDtors(cpu, callerOf(cpu, "__gpuc_unregister", record), registrationPriority);

  raw_string_ostream out(bitcode);
  WriteBitcodeToFile(cpu, out);
}

void Embedding::referToRecords(Module &host) const {
  for (const auto &[kernel, name] : enumerate(descriptors)) {
    Function *function = host.getFunction(name);
    if (!function || function->isDeclaration())
      continue;
    function->deleteBody();
    function->setLinkage(GlobalValue::InternalLinkage);
    IRBuilder<>(BasicBlock::Create(host.getContext(), "", function))
        .CreateRet(declare(host, recordName(kernel)));
  }
  SmallVector<Constant *> counters;
  for (const std::string &name : countFunctions)
    counters.push_back(host.getFunction(name));
  define(host, countsName, table(host.getContext(), counters));
}

void Embedding::defineRecords(Module &host) const {
  std::unique_ptr<Module> kernels =
      cantFail(parseBitcodeFile(MemoryBufferRef(bitcode, "kernels"), host.getContext()));
  if (NamedMDNode *flags = kernels->getModuleFlagsMetadata())
    flags->eraseFromParent();
  if (NamedMDNode *compilers = kernels->getNamedMetadata("llvm.ident"))
    compilers->eraseFromParent();
  // A failure goes to the context's handler, which is Clang's.
  if (Linker::linkModules(host, std::move(kernels)))
    return;
  for (GlobalVariable &variable : host.globals())
    if (variable.getName().starts_with(sharedPrefix))
      variable.setLinkage(GlobalValue::InternalLinkage);
}

void Embedding::registerWith(PassBuilder &builder) const {
  builder.registerPipelineStartEPCallback([this](ModulePassManager &passes, OptimizationLevel) {
    passes.addPass(Step([this](Module &host) { referToRecords(host); }));
  });
  builder.registerOptimizerLastEPCallback(
      [this](ModulePassManager &passes, OptimizationLevel, ThinOrFullLTOPhase) {
        passes.addPass(Step([this](Module &host) { defineRecords(host); }));
      });
}

} // namespace gpuc::codegen
