#include "codegen/library.h"

#include "abi/descriptor.h"

#include <llvm/IRReader/IRReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/SourceMgr.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

Expected<std::unique_ptr<Module>> load(const std::string &path, LLVMContext &context) {
  SMDiagnostic problem;
  std::unique_ptr<Module> module = getLazyIRFileModule(path, problem, context);
  if (!module)
    return createStringError("cannot read the device library '" + path +
                             "': " + problem.getMessage() + "; run 'gpuc --doctor'");
  return module;
}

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
  Expected<std::unique_ptr<Module>> library = load(path, module.getContext());
  if (!library)
    return library.takeError();
  if (Error error = (*library)->materializeMetadata())
    return error;
  if (!merge(module, std::move(*library), Linker::LinkOnlyNeeded))
    return createStringError("cannot link the device library '" + path + "'");
  return Error::success();
}

Expected<DeviceLibrary> DeviceLibrary::open(std::string directory) {
  DeviceLibrary library;
  library.folder = std::move(directory);
  LLVMContext context;
  Expected<std::unique_ptr<Module>> math =
      load(library.pathOf(Part::Math, TargetKind::Nvptx), context);
  if (!math)
    return math.takeError();
  for (const Function &function : **math)
    if (!function.isDeclaration() && function.hasExternalLinkage())
      library.math.insert(function.getName());
  return library;
}

std::string DeviceLibrary::pathOf(Part part, TargetKind target) const {
  constexpr std::array parts{"strings", "loops", "math"};
  constexpr std::array targets{"nvptx64", "amdgcn", "cpu"};
  return folder + "/" + parts[static_cast<std::size_t>(part)] + "-" +
         targets[static_cast<std::size_t>(target)] + ".bc";
}

Error DeviceLibrary::link(Module &module, Part part, TargetKind target) const {
  StringSet<> before;
  for (const Function &function : module)
    if (!function.isDeclaration())
      before.insert(function.getName());
  if (Error error = linkBitcode(module, pathOf(part, target)))
    return error;
  for (Function &function : module) {
    if (function.isDeclaration() || before.contains(function.getName()))
      continue;
    forgetProcessor(function);
    function.removeFnAttr("no-builtins");
    if (part == Part::Loops && !function.hasFnAttribute(Attribute::NoInline))
      function.addFnAttr(Attribute::AlwaysInline);
  }
  return Error::success();
}

} // namespace gpuc::codegen
