#include "codegen/lowering/entry.h"

#include "codegen/devicelib/kernel.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Local.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using abi::Slot;

/// `noalias` lets plain accesses move across a fence or a barrier, which is wrong for data that
/// items hand to each other.
bool synchronises(const KernelIr &kernel) {
  return any_of(kernel.instructions(), [](const Instruction *instruction) {
    const auto *update = dyn_cast<AtomicRMWInst>(instruction);
    return update ? update->getOrdering() != AtomicOrdering::Monotonic
                  : instruction->isAtomic() || instruction->isVolatile();
  });
}

bool takesAll(abi::Variant variant) {
  return variant == abi::Variant::General || variant == abi::Variant::Inspector;
}

class EntryBuilder {
public:
  EntryBuilder(const KernelIr &entered, const Slots &cells, const abi::Descriptor &described,
               const EntryPlan &planned, abi::Variant variant)
      : kernel(entered), slots(cells), descriptor(described), plan(planned),
        parameters(ArrayRef(cells.parameters)
                       .take_front(takesAll(variant) ? cells.parameters.size()
                                                     : described.fastParameters)),
        isFast(!takesAll(variant)), isGpu(entered.target.isGpu), isKernel(isGpu && !planned.isStep),
        context(entered.item->getContext()), builder(context) {}

  Function *build(const std::string &name) {
    SmallVector<Type *> types;
    for (const std::uint32_t cell : parameters)
      types.push_back(plan.isStep && slots.cells[cell].kind == SlotKind::Block
                          ? builder.getPtrTy()
                          : abiRow(slots.cells[cell].kind).parameterType(kernel.target, context));
    if (!isKernel)
      types.push_back(plan.isStep ? static_cast<Type *>(builder.getInt32Ty()) : builder.getPtrTy());
    Function *entry = start(types, isKernel ? name : name + "_body");
    for (const auto &[cell, parameter] : zip(parameters, entry->args()))
      describe(parameter, slots.cells[cell]);
    callLibrary(*entry);
    if (!isKernel)
      return unpackFor(*entry, name);
    kernel.target.makeKernel(*entry, descriptor.teamLanes != 0 ? 0 : plan.blockThreads);
    return entry;
  }

private:
  Function *start(ArrayRef<Type *> types, const std::string &name) {
    Function *function = Function::Create(FunctionType::get(builder.getVoidTy(), types, false),
                                          GlobalValue::ExternalLinkage, name, kernel.module());
    const Function *model = isFast && plan.flat.spreadItems ? plan.flat.spreadItems : plan.item;
    for (const Attribute attribute : model->getAttributes().getFnAttrs())
      if (attribute.isStringAttribute() || attribute.hasAttribute(Attribute::UWTable))
        function->addFnAttr(attribute);
    function->setDoesNotThrow();
    builder.SetInsertPoint(BasicBlock::Create(context, "", function));
    builder.SetCurrentDebugLocation(giveScope(*function, *plan.item));
    builder.SetInsertPoint(builder.CreateRetVoid());
    return function;
  }

  void describe(Argument &parameter, const Cell &cell) {
    AttrBuilder attributes(context);
    if (cell.kind == SlotKind::Block) {
      describeBlock(parameter, plan.isStep ? Passing() : abiRow(cell.kind).on(kernel.target),
                    cell.slot.bytes);
    } else if (isFast && cell.placement && cell.placement->kind == Placement::Kind::Buffer &&
               (!plan.isStep || descriptor.joins == abi::Joins::IfApart)) {
      if (isKernel)
        attributes.addAlignmentAttr(abi::wideAccess);
      if (!cell.placement->isWritten())
        attributes.addAttribute(Attribute::ReadOnly).addAttribute(Attribute::NoAlias);
      else if (!cell.placement->isPatchedIn && plan.blockThreads == 0 && !synchronises(kernel))
        attributes.addAttribute(Attribute::NoAlias);
    }
    parameter.addAttrs(attributes);
  }

  [[nodiscard]] bool isNarrow() const {
    return isGpu ? isFast : plan.item->hasFnAttribute(abi::narrowIndexAttribute);
  }

  [[nodiscard]] std::string libraryFunction() const {
    if (!plan.loop.empty())
      return plan.loop;
    if (isFast && !plan.flat.loop.empty())
      return plan.flat.loop;
    if (!kernel.combine && !isGpu && isNarrow())
      return "__gpuc_loop_narrow";
    if (kernel.combine || !isGpu)
      return kernel.combine ? "__gpuc_reduce" : "__gpuc_loop";
    return "__gpuc_loop_" +
           (isFast && plan.group.function ? "groups" : std::to_string(descriptor.rank));
  }

  void callLibrary(Function &entry) {
    Value *call = createLocal(entry, sizeof(KernelCall), alignof(KernelCall));
    const auto set = [&](std::size_t offset, Value *value) {
      builder.CreateAlignedStore(value ? value : ConstantPointerNull::get(builder.getPtrTy()),
                                 builder.CreateInBoundsPtrAdd(call, builder.getInt64(offset)),
                                 Align(8));
    };
    set(offsetof(KernelCall, control), nullptr);
    for (std::size_t d = 0; d < 4; ++d) {
      set(offsetof(KernelCall, lower) + 8 * d, builder.getInt64(0));
      set(offsetof(KernelCall, count) + 8 * d, builder.getInt64(1));
    }

    Value *cells = createLocal(entry, 8 * slots.cells.size(), 8);
    // With a zero for `Slot::Kind::Checks`, the fallback checks fold away.
    for (const std::uint32_t number : drop_begin(slots.parameters, parameters.size()))
      builder.CreateStore(
          Constant::getNullValue(abiRow(slots.cells[number].kind).valueType(context)),
          builder.CreateConstInBoundsGEP1_32(builder.getInt64Ty(), cells, number));
    for (const auto &[number, parameter] : zip(parameters, entry.args())) {
      const Cell &cell = slots.cells[number];
      Value *value = &parameter;
      if (value->getType()->isPointerTy())
        value = builder.CreateAddrSpaceCast(value, builder.getPtrTy());
      if (cell.kind == SlotKind::Block)
        value = builder.CreatePtrAdd(value, builder.getInt64(-cell.placement->window().begin));
      builder.CreateStore(value,
                          builder.CreateConstInBoundsGEP1_32(builder.getInt64Ty(), cells, number));
      if (cell.slot.kind == Slot::Kind::Lower)
        set(offsetof(KernelCall, lower) + 8 * cell.slot.source, value);
      else if (cell.slot.kind == Slot::Kind::Count)
        set(offsetof(KernelCall, count) + 8 * cell.slot.source, value);
      else if (cell.slot.kind == Slot::Kind::Control)
        set(offsetof(KernelCall, control), value);
    }

    set(offsetof(KernelCall, slots), cells);
    set(offsetof(KernelCall, item), plan.item);
    set(offsetof(KernelCall, group), isFast ? plan.group.function : nullptr);
    set(offsetof(KernelCall, startRow), plan.flat.startRow);
    set(offsetof(KernelCall, rowItem), plan.flat.rowItem);
    set(offsetof(KernelCall, spreadItems), plan.flat.spreadItems);
    for (const auto &[offset, value] : plan.members)
      set(offset, value);
    set(offsetof(KernelCall, combine), kernel.combine);
    set(offsetof(KernelCall, initial), kernel.initial);
    set(offsetof(KernelCall, rank), builder.getInt64(descriptor.rank));
    set(offsetof(KernelCall, groupItems), builder.getInt64(plan.group.items));
    set(offsetof(KernelCall, isNarrow), builder.getInt64(isNarrow()));
    set(offsetof(KernelCall, groupsAtOnce), builder.getInt64(plan.group.atOnce));
    set(offsetof(KernelCall, canFail),
        builder.getInt64(descriptor.canFail || parameters.size() > descriptor.fastParameters));
    set(offsetof(KernelCall, valueBytes), builder.getInt64(descriptor.valueBytes));
    set(offsetof(KernelCall, task), isGpu ? nullptr : entry.getArg(entry.arg_size() - 1));
    if (plan.isStep)
      set(offsetof(KernelCall, position),
          builder.CreateZExt(entry.getArg(entry.arg_size() - 1), builder.getInt64Ty()));
    const auto room = [&](std::uint64_t values) {
      return createLocal(entry, values * abi::valueStride(descriptor.valueBytes),
                         std::max(4U, descriptor.valueAlignment));
    };
    set(offsetof(KernelCall, total), room(1));
    set(offsetof(KernelCall, part), room(1));
    set(offsetof(KernelCall, next), room(1));
    set(offsetof(KernelCall, lanes), room(reducesInLanes(descriptor.valueBytes) ? cpuLanes : 0));
    builder.CreateCall(kernel.module().getOrInsertFunction(libraryFunction(), builder.getVoidTy(),
                                                           builder.getPtrTy()),
                       call);
  }

  /// The CPU's entries and a GPU's steps get the block of parameters that a driver would unpack.
  Function *unpackFor(Function &body, const std::string &name) {
    body.setLinkage(GlobalValue::InternalLinkage);
    body.addFnAttr(Attribute::NoInline);
    // It runs only on buffers that overlap, where a vector loop's own test would reject them.
    if (!isFast && descriptor.hasFastVariant && parameters.size() == descriptor.fastParameters)
      body.addFnAttr(Attribute::OptimizeForSize);
    Argument *share = body.getArg(body.arg_size() - 1);
    if (!plan.isStep)
      share->addAttr(Attribute::NoAlias);
    Function *entry = start({builder.getPtrTy(), share->getType()}, name);
    SmallVector<Value *> arguments;
    for (const auto &[number, parameter] : zip(parameters, body.args())) {
      const Cell &cell = slots.cells[number];
      Value *place = builder.CreatePtrAdd(entry->getArg(0), builder.getInt64(cell.slot.position));
      arguments.push_back(
          cell.kind == SlotKind::Block ? place : builder.CreateLoad(parameter.getType(), place));
    }
    arguments.push_back(entry->getArg(1));
    builder.CreateCall(&body, arguments);
    return entry;
  }

  const KernelIr &kernel;
  const Slots &slots;
  const abi::Descriptor &descriptor;
  const EntryPlan &plan;
  ArrayRef<std::uint32_t> parameters;
  bool isFast;

  bool isGpu;
  /// False if the function gets its parameters from another.
  bool isKernel;
  LLVMContext &context;
  IRBuilder<> builder;
};

} // namespace

void describeBlock(Argument &parameter, Passing passing, std::uint64_t bytes) {
  AttrBuilder attributes(parameter.getContext());
  if (passing.byBytes != Attribute::None)
    attributes.addTypeAttr(passing.byBytes,
                           ArrayType::get(Type::getInt8Ty(parameter.getContext()), bytes));
  if (passing.attribute)
    attributes.addAttribute(passing.attribute);
  attributes.addAlignmentAttr(abiRow(SlotKind::Block).alignment);
  attributes.addAttribute(Attribute::NoAlias).addAttribute(Attribute::ReadOnly);
  parameter.addAttrs(attributes);
}

Function *generateEntry(const KernelIr &kernel, const Slots &slots,
                        const abi::Descriptor &descriptor, const EntryPlan &plan,
                        abi::Variant variant) {
  return EntryBuilder(kernel, slots, descriptor, plan, variant)
      .build(entryName(kernel.number, variant));
}

Function *generateStep(const KernelIr &kernel, const Slots &slots,
                       const abi::Descriptor &descriptor, const std::string &name) {
  const EntryPlan plan{.item = kernel.item, .loop = "__gpuc_step", .isStep = true};
  return EntryBuilder(kernel, slots, descriptor, plan, abi::Variant::Fast).build(name);
}

void generateEntries(const KernelIr &kernel, const Slots &slots, const abi::Descriptor &descriptor,
                     const EntryPlan &plan) {
  if (descriptor.hasFastVariant)
    generateEntry(kernel, slots, descriptor, plan, abi::Variant::Fast);
  generateEntry(kernel, slots, descriptor, plan, abi::Variant::General);
}

Error linkLoops(Module &module, const DeviceLibrary &library, const Target &target) {
  Error error = library.link(module, DeviceLibrary::Part::Loops, target);
  keepOnlyEntries(module);
  return error;
}

void inlineLoops(Module &module, Optimiser &optimiser) {
  // Each round makes the calls that the library has through pointers direct, for the next.
  for (int round = 0; round < 2; ++round)
    optimiser.run(module,
                  "always-inline,function(sroa,early-cse,simplifycfg,instsimplify,sroa),globaldce");
}

void dropDeadCode(const KernelIr &kernel) {
  auto all = to_vector_of<WeakTrackingVH>(kernel.instructions());
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(all);
}

void layOutParameters(KernelIr &kernel, Slots &slots, abi::Descriptor &descriptor) {
  for (Function *function : kernel.functions)
    if (kernel.isRoot(function))
      function->addFnAttr(Attribute::AlwaysInline);
  // Every entry function reads these cells.
  for (std::uint32_t d = 0; d < kernel.kernel.rank; ++d)
    for (const Slot::Kind kind : {Slot::Kind::Lower, Slot::Kind::Count})
      slots.require(SlotKind::Int64, {.kind = kind, .source = d});
  if (kernel.combine && kernel.target.isGpu)
    slots.require(SlotKind::Address, {.kind = Slot::Kind::Control});
  slots.describe(descriptor);
  if (descriptor.parameterBytes > parameterLimit)
    kernel.errors.push_back(
        {kernel.kernel.location,
         "the kernel uses too many separate buffers to check their bounds; keep the "
         "data in fewer vectors, or compile with -fno-gpuc-bounds",
         {}});
}

} // namespace gpuc::codegen
