#include "codegen/host/embed.h"

#include "abi/names.h"
#include "codegen/host/allocations.h"
#include "codegen/host/host_passes.h"
#include "codegen/host/launch_callers.h"
#include "codegen/ir/linking.h"
#include "codegen/ir/references.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Support/Regex.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

void defineCounts(const Embedding &embedding, Module &host, const RecordNames &names,
                  GlobalValue::LinkageTypes linkage) {
  SmallVector<Constant *> counters;
  for (const std::string &name : embedding.hostSymbols) {
    Constant *symbol = host.getNamedValue(name);
    counters.push_back(symbol ? symbol
                              : Constant::getNullValue(PointerType::get(host.getContext(), 0)));
  }
  for (const std::uint32_t position : embedding.countFunctions)
    cast<Function>(counters[position])->addFnAttr(countAttribute);
  defineRecordData(host, names.counts, pointerTable(host.getContext(), counters), linkage);
}

void referToRecords(const Embedding &embedding, Module &host) {
  host.appendModuleInlineAsm(embedding.assembly);
  pinWeakDefinitions(host, embedding.weakUses);
  if (embedding.takesPointers)
    recordAllocations(host);
  // By whether its kernels wait.
  std::array<Constant *, 2> bundles{};
  std::array<std::uint64_t, 2> counts{};
  if (embedding.finished) {
    defineCounts(embedding, host, RecordNames::withinFile(), GlobalValue::ExternalLinkage);
    bundles[0] = declareRecordData(host, RecordNames::withinFile().bundle);
  }
  if (!embedding.id.empty())
    defineMarker(host, sourceGuard(embedding.id));
  if (embedding.waits.any()) {
    const RecordNames names = RecordNames::acrossLink(embedding.id);
    defineCounts(embedding, host, names, GlobalValue::WeakAnyLinkage);
    bundles[1] = defineWaitingRecord(host, names);
  }

  SmallVector<Function *> descriptors;
  for (const auto &[kernel, name] : enumerate(embedding.descriptors)) {
    const std::size_t bundle = embedding.waits[kernel] ? 1 : 0;
    const std::uint64_t index = counts[bundle]++;
    Function *function = host.getFunction(name);
    if (!function || function->isDeclaration())
      continue;
    function->deleteBody();
    function->setLinkage(GlobalValue::InternalLinkage);
    IRBuilder<> builder(BasicBlock::Create(host.getContext(), "", function));
    GlobalVariable *record =
        defineRecordData(host, "gpuc.kernel." + Twine(kernel),
                         ConstantStruct::getAnon({bundles[bundle], builder.getInt64(index)}),
                         GlobalValue::InternalLinkage);
    builder.CreateRet(record);
    if (embedding.replays)
      embedding.replays->announce(host, kernel, *record);
    descriptors.push_back(function);
  }
  keepOwnLaunches(descriptors);
  for (Function *function : descriptors)
    inlineLayersEarly(*function);
}

void addFinishedKernels(const Embedding &embedding, Module &host) {
  const RecordNames names = RecordNames::withinFile();
  // The pipeline of -ffat-lto-objects ends twice.
  if (const GlobalVariable *counts = host.getNamedGlobal(names.counts);
      !counts || counts->hasLocalLinkage())
    return;
  Expected<std::string> bitcode = embedding.finished();
  if (!bitcode)
    return host.getContext().emitError(toString(bitcode.takeError()));
  std::unique_ptr<Module> kernels = cantFail(fromBitcode(*bitcode, host.getContext()));
  for (Function &function : *kernels) {
    if (!function.isDeclaration())
      function.addFnAttr(boundary::kernelAttribute);
    embedding.gate.spareIfLarge(function);
  }
  // Clang has reported a failure.
  if (errorToBool(absorb(host, std::move(kernels))))
    return;
  for (const std::string &name : {names.bundle, names.counts})
    host.getNamedGlobal(name)->setLinkage(GlobalValue::InternalLinkage);
}

/// The header's own `descriptor_of` returns null.
bool isStrayDescriptor(const Function &function) {
  const StringRef name = StringRef(abi::names::descriptorOf).rsplit("::").second;
  return function.getName().starts_with(abi::names::mangledDetail) &&
         function.getName().contains((Twine(name.size()) + name + "I").str()) &&
         any_of(function, [](const BasicBlock &block) {
           const auto *exit = dyn_cast<ReturnInst>(block.getTerminator());
           return exit && isa_and_nonnull<ConstantPointerNull>(exit->getReturnValue());
         });
}

/// Returns the program's function that makes a launch without a kernel, if any does. An offer
/// without one is only declined.
const Function *findStrayLauncher(Module &host) {
  static const Regex isOwn("^_ZZ*NK?4gpuc"), isOffer("^_ZZ*NK?4gpuc6detail6(stdpar|openmp)");
  SetVector<Function *> reached;
  for (Function &function : host)
    if (isStrayDescriptor(function))
      reached.insert(&function);
  addUsers(reached, [](const Use &use) { return !isOffer.match(use->getName()); });
  const auto found =
      find_if(reached, [](const Function *each) { return !isOwn.match(each->getName()); });
  return found == reached.end() ? nullptr : *found;
}

} // namespace

void refuseStrayKernels(PassBuilder &builder) {
  runFirst(builder, [](Module &host) {
    if (const Function *launcher =
            host.getFunction(abi::names::launch) ? findStrayLauncher(host) : nullptr)
      host.getContext().diagnose(DiagnosticInfoUnsupported(
          *launcher, "kernels cannot be compiled from a precompiled module, as those of '" +
                         demangle(launcher->getName()) +
                         "' would be; launch in an ordinary function of the module, not in a "
                         "template or an inline one, and make its object from its source"));
  });
}

void Embedding::registerWith(PassBuilder &builder) const {
  runFirst(builder, [this](Module &host) { referToRecords(*this, host); });
  runLast(builder, [this](Module &host) { addFinishedKernels(*this, host); });
}

} // namespace gpuc::codegen
