#include "codegen/ir/linking.h"

#include "abi/descriptor.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/SourceMgr.h>

namespace gpuc::codegen {

using namespace llvm;

namespace {

/// `other` takes on the target and the flags of `module`. Returns whether that has succeeded.
bool merge(Module &module, std::unique_ptr<Module> other, Linker::Flags which) {
  for (const char *name : {"llvm.module.flags", "llvm.ident"})
    if (NamedMDNode *list = other->getNamedMetadata(name))
      list->eraseFromParent();
  other->setTargetTriple(module.getTargetTriple());
  if (!module.getDataLayout().isDefault())
    other->setDataLayout(module.getDataLayout());
  return !Linker::linkModules(module, std::move(other), which);
}

} // namespace

Expected<std::unique_ptr<Module>> loadBitcode(const std::string &path, LLVMContext &context) {
  SMDiagnostic problem;
  std::unique_ptr<Module> module = getLazyIRFileModule(path, problem, context);
  if (!module)
    return createStringError("cannot read the device library '" + path +
                             "': " + problem.getMessage() + "; run 'gpuc --doctor'");
  return module;
}

Error absorb(Module &module, std::unique_ptr<Module> other) {
  if (!merge(module, std::move(other), Linker::None))
    return createStringError("cannot link the kernels' code");
  return Error::success();
}

void forgetProcessor(Function &function) {
  for (const char *name : {"target-cpu", "target-features", "tune-cpu"})
    function.removeFnAttr(name);
}

void keepOnlyEntries(Module &module) {
  for (GlobalValue &value : module.global_values()) {
    if (value.isDeclaration() || value.getName().starts_with(abi::entryPrefix) ||
        value.getName().starts_with("llvm."))
      continue;
    value.setLinkage(GlobalValue::InternalLinkage);
    if (auto *object = dyn_cast<GlobalObject>(&value))
      object->setComdat(nullptr);
  }
}

Error linkBitcode(Module &module, const std::string &path) {
  Expected<std::unique_ptr<Module>> library = loadBitcode(path, module.getContext());
  if (!library)
    return library.takeError();
  if (Error error = (*library)->materializeMetadata())
    return error;
  if (!merge(module, std::move(*library), Linker::LinkOnlyNeeded))
    return createStringError("cannot link the device library '" + path + "'");
  return Error::success();
}

std::string toBitcode(const Module &module) {
  std::string bitcode;
  raw_string_ostream out(bitcode);
  WriteBitcodeToFile(module, out);
  return bitcode;
}

Expected<std::unique_ptr<Module>> fromBitcode(StringRef bitcode, LLVMContext &context) {
  return parseBitcodeFile(MemoryBufferRef(bitcode, "kernels"), context);
}

} // namespace gpuc::codegen
