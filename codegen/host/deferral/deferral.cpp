#include "codegen/host/deferral/deferral.h"

#include "codegen/host/deferral/rewrite.h"
#include "codegen/host/deferral/runtime_interface.h"
#include "codegen/host/records.h"

#include <llvm/Transforms/Utils/Cloning.h>

namespace gpuc::codegen::deferral {
namespace {

using namespace llvm;

void addTwin(Function &original, Twins &twins) {
  if (twins.contains(&original))
    return;
  ValueToValueMapTy copies;
  Function *twin = CloneFunction(&original, copies);
  twin->setName(original.getName() + ".deferring");
  twin->setVisibility(GlobalValue::DefaultVisibility);
  twin->setLinkage(GlobalValue::InternalLinkage);
  twin->setComdat(nullptr);
  twin->setAttributes(
      withoutMemoryFacts(twin->getAttributes(), twin->getContext(), twin->arg_size()));
  twins[&original] = twin;
}

void addTwinsFor(const Zone &zone, Twins &twins) {
  for (const Zone::Member &member : zone.members)
    if (member.effect.callee)
      addTwin(*member.effect.callee, twins);
}

/// A launch calls the traits' functions for the lengths of buffers, and they may read any data.
/// Each gets a caller of its own here, whose twin is right whether or not it can follow the call.
void protectCountFunctions(GlobalVariable &table, Twins &twins) {
  Module &module = *table.getParent();
  auto *functions = dyn_cast<ConstantArray>(table.getInitializer());
  if (!functions)
    return;
  SmallVector<Constant *> replacements;
  for (Value *each : functions->operand_values()) {
    auto *count = dyn_cast<Function>(each->stripPointerCastsAndAliases());
    if (!count || !count->hasFnAttribute(countAttribute)) {
      replacements.push_back(cast<Constant>(each));
      continue;
    }
    Function *caller = Function::createWithDefaultAttr(
        count->getFunctionType(), GlobalValue::InternalLinkage, 0, "gpuc.count", &module);
    IRBuilder<> builder(BasicBlock::Create(module.getContext(), "", caller));
    builder.CreateRet(
        builder.CreateCall(count, SmallVector<Value *>(make_pointer_range(caller->args()))));
    addTwin(*caller, twins);
    replacements.push_back(twins[caller]);
  }
  table.setInitializer(ConstantArray::get(functions->getType(), replacements));
}

} // namespace

void deferCopies(Module &module) {
  if (!module.getFunction(abi::names::launch))
    return;
  const Summaries summaries(module);

  // All twins are made before anything changes, since they are copies of the plain code.
  SmallVector<Function *> originals;
  Twins twins;
  for (Function *function : summaries.launching()) {
    const Zone zone(*function, Role::Original, summaries);
    if (!zone.members.empty())
      originals.push_back(function);
    addTwinsFor(zone, twins);
  }
  if (originals.empty())
    return;
  for (GlobalVariable &table : module.globals())
    if (table.hasInitializer() &&
        (table.getName() == "gpuc.counts" || table.getName().starts_with("__gpuc_counts_")))
      protectCountFunctions(table, twins);
  for (std::size_t k = 0; k < twins.size(); ++k)
    addTwinsFor(Zone(*twins.begin()[k].second, Role::Twin, summaries), twins);

  for (Function *function : originals)
    rewriteOriginal(*function, summaries, twins);
  for (Function *original : twins.keys())
    rewriteTwin(*original, summaries, twins);
}

} // namespace gpuc::codegen::deferral
