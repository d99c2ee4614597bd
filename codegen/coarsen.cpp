#include "codegen/coarsen.h"

#include "bundler/kernel_abi.h"

#include <llvm/Analysis/CFG.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <numeric>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using bundler::Term;

constexpr std::int64_t wideAccess = 16;
/// Larger groups are bound by arithmetic, and only lose threads and registers.
constexpr unsigned mostInstructions = 1200;
constexpr std::int64_t mostStagedBytes = 512;
constexpr std::uint64_t stageAlignment = 64;

/// Loads move ahead of the items' own code, so no item may stop early or wait for another.
bool isStraightforward(const KernelIr &kernel, const bundler::Descriptor &descriptor) {
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> loops;
  FindFunctionBackedges(*kernel.item, loops);
  return loops.empty() && !descriptor.canFail && !descriptor.prints &&
         none_of(kernel.instructions(),
                 [](const Instruction *each) { return each->isAtomic() || each->isVolatile(); });
}

class GroupBuilder {
public:
  GroupBuilder(const KernelIr &coarsened, const Slots &parameters, const Footprint &footprint,
               Group &result)
      : kernel(coarsened), slots(parameters), terms(footprint.terms()), group(result),
        builder(coarsened.item->getContext()) {}

  void build(const bundler::Descriptor &descriptor) {
    Function *item = stagedItem();
    group.function = create({builder.getPtrTy(), builder.getPtrTy(), builder.getInt64Ty()});
    builder.SetInsertPoint(BasicBlock::Create(builder.getContext(), "", group.function));
    builder.SetCurrentDebugLocation(giveScope(*group.function, *kernel.item));
    builder.SetInsertPoint(builder.CreateRetVoid());
    Value *cells = group.function->getArg(0);
    Value *total = group.function->getArg(1);
    Value *first = group.function->getArg(2);

    SmallVector<Value *> stages;
    for (const Stream &stream : group.streams) {
      stages.push_back(createLocal(*group.function, group.items * stream.bytes, stageAlignment));
      if (stream.isRead)
        copy(stream, stages.back(), addressOf(stream, first));
    }
    Value *next = kernel.combine ? createLocal(*group.function, descriptor.valueBytes,
                                               descriptor.valueAlignment)
                                 : total;
    for (std::uint32_t k = 0; k < group.items; ++k) {
      SmallVector<Value *> arguments{cells, k == 0 ? total : next,
                                     builder.CreateNSWAdd(first, builder.getInt64(k))};
      arguments.append(3, builder.getInt64(0));
      for (const auto &[stream, stage] : zip(group.streams, stages))
        arguments.push_back(builder.CreatePtrAdd(stage, builder.getInt64(k * stream.bytes)));
      builder.CreateCall(item, arguments);
      if (kernel.combine && k != 0)
        builder.CreateCall(kernel.combine, {cells, total, next});
    }
    for (const auto &[stream, stage] : zip(group.streams, stages))
      if (stream.isWritten)
        copy(stream, addressOf(stream, first), stage);
  }

private:
  Function *create(ArrayRef<Type *> parameters) {
    Function *function = Function::Create(FunctionType::get(builder.getVoidTy(), parameters, false),
                                          GlobalValue::InternalLinkage, "group", kernel.module());
    function->addFnAttr(Attribute::AlwaysInline);
    return function;
  }

  /// The item, with one more parameter for each stream: where its own element is staged.
  Function *stagedItem() {
    SmallVector<Type *> types(kernel.item->getFunctionType()->params());
    types.append(group.streams.size(), builder.getPtrTy());
    Function *item = create(types);
    ValueToValueMapTy map;
    for (Argument &parameter : kernel.item->args())
      map[&parameter] = item->getArg(parameter.getArgNo());
    SmallVector<ReturnInst *> returns;
    CloneFunctionInto(item, kernel.item, map, CloneFunctionChangeType::LocalChangesOnly, returns);
    for (const auto &[k, stream] : enumerate(group.streams)) {
      for (const AffineAccess &each : stream.accesses) {
        auto *copied = cast<Instruction>(map[each.access.instruction]);
        const std::int64_t offset =
            each.address.offset.value.constant - stream.start.offset.value.constant;
        copied->setOperand(
            each.access.pointer->getOperandNo(),
            IRBuilder<>(copied).CreatePtrAdd(item->getArg(kernel.item->arg_size() + k),
                                             builder.getInt64(offset)));
      }
    }
    return item;
  }

  Value *cell(std::uint32_t number) {
    return builder.CreateLoad(
        abiRow(slots.cells[number].kind).typeOn(TargetKind::Cpu, builder.getContext()),
        builder.CreateConstInBoundsGEP1_32(builder.getInt64Ty(), group.function->getArg(0),
                                           number));
  }

  Value *evaluate(std::uint32_t number) {
    if (Value *known = values.lookup(number))
      return known;
    const Term &term = terms[number];
    const auto compute = [&]() -> Value * {
      switch (term.kind) {
      case Term::Kind::Constant:
        return builder.getInt64(term.a);
      case Term::Kind::Parameter:
        return builder.CreateSExt(cell(term.a), builder.getInt64Ty());
      case Term::Kind::Add:
      case Term::Kind::Multiply: {
        Value *left = evaluate(term.a);
        return builder.CreateBinOp(term.kind == Term::Kind::Add ? Instruction::Add
                                                                : Instruction::Mul,
                                   left, evaluate(term.b));
      }
      case Term::Kind::SignExtend:
      case Term::Kind::ZeroExtend:
        return builder.CreateIntCast(
            builder.CreateTrunc(evaluate(term.a), builder.getIntNTy(term.b)), builder.getInt64Ty(),
            term.kind == Term::Kind::SignExtend);
      case Term::Kind::ShiftRight:
        return builder.CreateAShr(evaluate(term.a), term.b);
      }
      llvm_unreachable("every kind of term is handled");
    };
    Value *value = compute();
    return values[number] = value;
  }

  Value *addressOf(const Stream &stream, Value *first) {
    const bundler::Affine &offset = stream.start.offset.value;
    Value *origin = builder.CreateAdd(evaluate(offset.base), builder.getInt64(offset.constant));
    Value *buffer = builder.CreatePtrAdd(cell(stream.start.cell), origin);
    return builder.CreateGEP(ArrayType::get(builder.getInt8Ty(), stream.bytes), buffer, first);
  }

  /// In vectors of the type that the item uses, so that no value needs converting.
  void copy(const Stream &stream, Value *to, Value *from) {
    const std::int64_t bytes = group.items * stream.bytes;
    const std::int64_t chunk = std::gcd(bytes, wideAccess);
    const Instruction *model = stream.accesses.front().access.instruction;
    Type *element = isa<LoadInst, StoreInst>(model) ? getLoadStoreType(model) : nullptr;
    if (!element || !slotKindFor(*element) || element->getScalarSizeInBits() / 8 > chunk)
      element = builder.getIntNTy(8 * std::min<std::int64_t>(chunk, 4));
    Type *vector = FixedVectorType::get(element, 8 * chunk / element->getScalarSizeInBits());
    for (std::int64_t offset = 0; offset < bytes; offset += chunk) {
      Value *distance = builder.getInt64(offset);
      Value *value =
          builder.CreateAlignedLoad(vector, builder.CreatePtrAdd(from, distance), Align(chunk));
      builder.CreateAlignedStore(value, builder.CreatePtrAdd(to, distance), Align(chunk));
    }
  }

  const KernelIr &kernel;
  const Slots &slots;
  const std::vector<Term> &terms;
  Group &group;
  IRBuilder<> builder;
  DenseMap<std::uint32_t, Value *> values;
};

} // namespace

Group coarsen(const KernelIr &kernel, const Slots &slots, const Footprint &footprint,
              const bundler::Descriptor &descriptor) {
  if (kernel.target == TargetKind::Cpu || kernel.kernel.rank != 1 ||
      !isStraightforward(kernel, descriptor))
    return {};
  Group group;
  group.streams = footprint.findStreams();
  std::int64_t widest = 1;
  std::int64_t bytes = 0;
  for (const Stream &stream : group.streams) {
    widest = std::max(widest, std::gcd(stream.bytes, wideAccess));
    bytes += stream.bytes;
  }
  group.items = kernel.combine ? bundler::reductionGroup : wideAccess / widest;
  if (group.streams.empty() || group.items * bytes > mostStagedBytes ||
      group.items * kernel.item->getInstructionCount() > mostInstructions)
    return {};
  GroupBuilder(kernel, slots, footprint, group).build(descriptor);
  return group;
}

} // namespace gpuc::codegen
