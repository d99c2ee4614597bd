#include "codegen/host/records.h"

#include "bundler/bundle.h"
#include "codegen/ir/calls.h"

#include <llvm/IR/ConstantFold.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

GlobalVariable *defineRecord(Module &module, const RecordNames &names, Constant *bytes,
                             Constant *entries, GlobalValue::LinkageTypes linkage) {
  IRBuilder<> builder(module.getContext());
  GlobalVariable *record =
      defineRecordData(module, names.bundle,
                       ConstantStruct::getAnon({bytes, builder.getInt64(0), entries,
                                                declareRecordData(module, names.counts),
                                                Constant::getNullValue(builder.getPtrTy())}),
                       linkage);
  record->setConstant(false);
  return record;
}

GlobalVariable &bundleOf(const GlobalVariable &record) {
  return *cast<GlobalVariable>(record.getInitializer()->getOperand(0));
}

} // namespace

Function *callerOf(Module &module, StringRef runtimeFunction, ArrayRef<Value *> arguments) {
  IRBuilder<> builder(module.getContext());
  Function *function =
      Function::Create(FunctionType::get(builder.getVoidTy(), false), GlobalValue::InternalLinkage,
                       "gpuc." + runtimeFunction, module);
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", function));
  callByName(builder, runtimeFunction, builder.getVoidTy(), arguments);
  builder.CreateRetVoid();
  return function;
}

GlobalVariable *defineRecordData(Module &module, const Twine &name, Constant *value,
                                 GlobalValue::LinkageTypes linkage) {
  auto *variable = new GlobalVariable(module, value->getType(), true, linkage, value, name);
  if (!variable->hasLocalLinkage())
    variable->setVisibility(GlobalValue::HiddenVisibility);
  variable->setAlignment(Align(8));
  variable->setNoSanitizeMetadata();
  return variable;
}

GlobalVariable *declareRecordData(Module &module, StringRef name) {
  GlobalVariable *variable =
      module.getOrInsertGlobal(name, PointerType::get(module.getContext(), 0));
  variable->setVisibility(GlobalValue::HiddenVisibility);
  return variable;
}

Constant *pointerTable(LLVMContext &context, ArrayRef<Constant *> pointers) {
  return ConstantArray::get(ArrayType::get(PointerType::get(context, 0), pointers.size()),
                            pointers);
}

void defineMarker(Module &module, StringRef name) {
  defineRecordData(module, name, ConstantInt::get(Type::getInt8Ty(module.getContext()), 0),
                   GlobalValue::WeakAnyLinkage);
}

void requireMarkers(Module &module, ArrayRef<std::string> names) {
  SmallVector<Constant *> markers;
  for (const std::string &name : names)
    markers.push_back(declareRecordData(module, name));
  appendToUsed(module,
               defineRecordData(module, "gpuc.sources", pointerTable(module.getContext(), markers),
                                GlobalValue::InternalLinkage));
}

void defineBundleRecord(Module &cpu, std::size_t kernels, const RecordNames &names) {
  LLVMContext &context = cpu.getContext();
  SmallVector<Constant *> entries;
  for (std::size_t kernel = 0; kernel < kernels; ++kernel) {
    for (const abi::Variant variant : abi::cpuVariants) {
      Function *entry = cpu.getFunction(entryName(kernel, variant));
      if (entry)
        entry->setLinkage(GlobalValue::InternalLinkage);
      entries.push_back(entry ? entry : Constant::getNullValue(PointerType::get(context, 0)));
    }
  }
  Value *record = defineRecord(cpu, names, declareRecordData(cpu, "gpuc.bundle"),
                               defineRecordData(cpu, "gpuc.entries", pointerTable(context, entries),
                                                GlobalValue::InternalLinkage),
                               GlobalValue::ExternalLinkage);
  appendToGlobalCtors(cpu, callerOf(cpu, "__gpuc_register", record), registrationPriority);
  appendToGlobalDtors(cpu, callerOf(cpu, "__gpuc_unregister", record), registrationPriority);
}

bool lacksBundle(const Module &module, const RecordNames &names) {
  const GlobalVariable *record = module.getNamedGlobal(names.bundle);
  return record && record->hasInitializer() && bundleOf(*record).isDeclaration();
}

void defineBundle(Module &module, const RecordNames &names, StringRef bundle) {
  GlobalVariable &record = *module.getNamedGlobal(names.bundle);
  GlobalVariable &bytes = bundleOf(record);
  bytes.replaceInitializer(ConstantDataArray::getString(module.getContext(), bundle, false));
  bytes.setConstant(true);
  bytes.setLinkage(GlobalValue::InternalLinkage);
  bytes.setSection(bundler::bundleSection);
  bytes.setAlignment(Align(bundler::imageAlignment));
  bytes.setNoSanitizeMetadata();

  Constant *size = ConstantInt::get(Type::getInt64Ty(module.getContext()), bundle.size());
  record.setInitializer(ConstantFoldInsertValueInstruction(record.getInitializer(), size, 1));
}

GlobalVariable *defineWaitingRecord(Module &host, const RecordNames &names) {
  return defineRecord(host, names, declareRecordData(host, linkGuard),
                      Constant::getNullValue(PointerType::get(host.getContext(), 0)),
                      GlobalValue::WeakAnyLinkage);
}

} // namespace gpuc::codegen
