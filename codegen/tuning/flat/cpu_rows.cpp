#include "codegen/tuning/flat/cpu_rows.h"

#include "codegen/tuning/bare_item.h"
#include "codegen/tuning/flat/divisions.h"

namespace gpuc::codegen {
namespace {

using namespace llvm;

/// A second copy of a larger item would cost more than its divisions do.
constexpr std::size_t mostInstructions = 1200;
constexpr std::uint64_t largestFrame = 4096;
constexpr unsigned indexParameter = 2;

Value *placeOf(IRBuilderBase &builder, Value *results, std::size_t number) {
  return builder.CreateConstInBoundsGEP1_64(builder.getInt64Ty(), results, number);
}

Function *makeStart(const KernelIr &kernel, const Divisions &divisions) {
  IRBuilder<> builder(kernel.item->getContext());
  Type *word = builder.getInt64Ty();
  Function *start = Function::Create(
      FunctionType::get(word, {builder.getPtrTy(), word, builder.getPtrTy()}, false),
      GlobalValue::InternalLinkage, "start_row", kernel.module());
  start->addFnAttr(Attribute::AlwaysInline);
  builder.SetInsertPoint(BasicBlock::Create(builder.getContext(), "", start));
  builder.SetCurrentDebugLocation(giveScope(*start, *kernel.item));
  const Divisions::First first = divisions.computeFirst(
      builder, {start->getArg(0), ConstantPointerNull::get(builder.getPtrTy()), start->getArg(1)});
  for (const auto &[k, result] : enumerate(first.results))
    builder.CreateStore(result, placeOf(builder, start->getArg(2), k));
  builder.CreateRet(first.roomInSteps);
  return start;
}

Function *makeItem(const KernelIr &kernel, const Divisions &divisions) {
  IRBuilder<> builder(kernel.item->getContext());
  ValueToValueMapTy copies;
  Function *item =
      copyWithParameters(*kernel.item, {builder.getPtrTy(), builder.getInt32Ty()}, copies);
  const std::size_t own = kernel.item->arg_size();
  builder.SetInsertPointPastAllocas(item);
  SmallVector<Value *> results;
  for (const auto &[k, division] : enumerate(divisions.all()))
    results.push_back(
        builder.CreateLoad(division->getType(), placeOf(builder, item->getArg(own), k)));
  divisions.replace(copies, results, item->getArg(own + 1), nullptr);
  return item;
}

} // namespace

void splitIntoRows(const KernelIr &kernel, const Slots &slots, const KernelCost &cost,
                   const abi::Descriptor &descriptor, EntryPlan &plan) {
  if (kernel.kernel.rank != 1 || cost.isHuge || cost.item.instructions > mostInstructions ||
      descriptor.frameBytes > largestFrame)
    return;
  const Divisions divisions(*kernel.item->getArg(indexParameter), [&](const Instruction &each) {
    return slots.cellOf(&each).has_value();
  });
  if (!divisions.all().empty())
    plan.flat = {.loop = kernel.combine ? "__gpuc_reduce_rows" : "__gpuc_loop_rows",
                 .startRow = makeStart(kernel, divisions),
                 .rowItem = makeItem(kernel, divisions)};
}

} // namespace gpuc::codegen
