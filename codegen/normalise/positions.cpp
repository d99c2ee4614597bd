#include "codegen/normalise/positions.h"

#include "codegen/ir/markers.h"
#include "codegen/ir/requirements.h"
#include "codegen/normalise/array_marks.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/InstSimplifyFolder.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Operator.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

struct Distance {
  SmallMapVector<Value *, APInt, 4> indices;
  APInt constant{64, 0};

  explicit Distance(const GetElementPtrInst &step) {
    // Pointers into a GPU's stack may have 32 bits.
    const unsigned bits = step.getDataLayout().getIndexTypeSizeInBits(step.getType());
    constant = APInt(bits, 0);
    step.collectOffset(step.getDataLayout(), bits, indices, constant);
  }
};

/// Returns the size below which a bound before `access`, in its block, keeps an index.
std::optional<std::int64_t> limitOf(const Value *index, const Instruction &access) {
  // A bound stands right before the first access that needs it.
  constexpr unsigned farthest = 200;
  const Instruction *earlier = access.getPrevNode();
  for (unsigned k = 0; earlier && k < farthest; ++k, earlier = earlier->getPrevNode())
    if (isRequirement(*earlier) && earlier->getOperand(Bound::Position) == index)
      if (const auto *size = dyn_cast<ConstantInt>(earlier->getOperand(Bound::Size));
          size && size->getValue().isIntN(31) && isa<Constant>(earlier->getOperand(Bound::Length)))
        return size->getSExtValue();
  return std::nullopt;
}

} // namespace

Value *sourceOf(const Value &pointer) {
  const bool isDerived = isa<GetElementPtrInst, AddrSpaceCastInst>(pointer) || isMark(pointer);
  return isDerived ? cast<User>(pointer).getOperand(0) : nullptr;
}

Positions::Ways Positions::waysTo(Value *pointer, unsigned depth) const {
  Ways ways;
  SmallSetVector<std::pair<Value *, unsigned>, 8> reached;
  reached.insert({pointer, depth});
  for (std::size_t k = 0; k < reached.size(); ++k) {
    const auto [value, left] = reached[k];
    const bool isStart = rules.isStart(*value);
    if (isStart && left == 0) {
      ways.starts.insert(value);
    } else if (Value *source = sourceOf(*value)) {
      reached.insert({source, left - (isStart ? 1 : 0)});
      if (const auto *step = dyn_cast<GetElementPtrInst>(value))
        ways.steps.push_back(step);
    } else if (isa<PHINode, SelectInst>(value)) {
      for (Value *choice : cast<User>(value)->operand_values())
        if (choice->getType()->isPointerTy())
          reached.insert({choice, left});
    } else {
      ways.hasOthers = true;
    }
  }
  return ways;
}

Position Positions::unbounded(IRBuilderBase &builder) {
  return {builder.getInt64(std::int64_t{1} << 61), builder.getInt64(std::int64_t{1} << 62)};
}

Position Positions::of(Value *pointer, unsigned depth) {
  if (const auto found = known.find({pointer, depth}); found != known.end())
    return found->second;
  const Position position = derive(*pointer, depth);
  return known[{pointer, depth}] = position;
}

Position Positions::derive(Value &pointer, unsigned depth) {
  IRBuilder<InstSimplifyFolder> builder(function.getContext(),
                                        InstSimplifyFolder(function.getDataLayout()));
  auto *instruction = dyn_cast<Instruction>(&pointer);
  builder.SetInsertPoint(instruction && !isa<AllocaInst>(instruction)
                             ? *instruction->getInsertionPointAfterDef()
                             : function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  const bool isStart = rules.isStart(pointer);
  if (isStart && depth == 0)
    return rules.positionOf(builder, pointer);

  if (Value *source = sourceOf(pointer)) {
    Position position = of(source, depth - (isStart ? 1 : 0));
    if (const auto *step = dyn_cast<GetElementPtrInst>(&pointer); step && rules.countsBytes) {
      const Distance distance(*step);
      Value *bytes = builder.getInt64(distance.constant.getSExtValue());
      for (const auto &[index, scale] : distance.indices)
        bytes = builder.CreateAdd(
            builder.CreateMul(builder.CreateSExtOrTrunc(index, builder.getInt64Ty()),
                              builder.getInt64(scale.getSExtValue())),
            bytes);
      // The folder would look into phis that are not complete yet.
      position.offset = isa<Constant>(position.offset)
                            ? builder.CreateAdd(position.offset, bytes)
                            : builder.Insert(BinaryOperator::CreateAdd(position.offset, bytes));
    }
    return position;
  }
  if (auto *choice = dyn_cast<SelectInst>(&pointer)) {
    const Position first = of(choice->getTrueValue(), depth);
    const Position second = of(choice->getFalseValue(), depth);
    const auto choose = [&](Value *a, Value *b) -> Value * {
      return a == b ? a : builder.Insert(SelectInst::Create(choice->getCondition(), a, b));
    };
    return {choose(first.offset, second.offset), choose(first.size, second.size)};
  }
  auto *phi = dyn_cast<PHINode>(&pointer);
  if (!phi)
    return unbounded(builder);
  builder.SetInsertPoint(phi);
  PHINode *offset = builder.CreatePHI(builder.getInt64Ty(), phi->getNumIncomingValues());
  PHINode *size = builder.CreatePHI(builder.getInt64Ty(), phi->getNumIncomingValues());
  known[{phi, depth}] = {offset, size};
  for (const auto &[value, block] : zip(phi->incoming_values(), phi->blocks())) {
    const Position incoming = of(value, depth);
    offset->addIncoming(incoming.offset, block);
    size->addIncoming(incoming.size, block);
  }
  return {offset, size};
}

bool staysWithin(const Access &access, const Value *start, std::int64_t bytes) {
  if (access.bytes == 0)
    return false;
  std::int64_t first = 0;
  std::int64_t end = access.bytes;
  for (const Value *pointer = *access.pointer; pointer != start; pointer = sourceOf(*pointer)) {
    if (!pointer)
      return false;
    const auto *step = dyn_cast<GetElementPtrInst>(pointer);
    if (!step)
      continue;
    const Distance distance(*step);
    if (!distance.constant.isSignedIntN(48))
      return false;
    first += distance.constant.getSExtValue();
    end += distance.constant.getSExtValue();
    for (const auto &[index, scale] : distance.indices) {
      const std::optional<std::int64_t> limit = limitOf(index, *access.instruction);
      if (!limit || !scale.isIntN(28))
        return false;
      end += (*limit - 1) * scale.getSExtValue();
    }
  }
  return first >= 0 && end <= bytes;
}

std::string nameOfArray(const Value *pointer) {
  for (; sourceOf(*pointer); pointer = sourceOf(*pointer))
    if (const std::optional<Mark> mark = Mark::of(*pointer);
        mark && !mark->name.empty() && !mark->name.starts_with("_"))
      return mark->name.str();
  if (const auto *table = dyn_cast<GlobalVariable>(getUnderlyingObject(pointer)))
    return nameOfTable(*table);
  const StringRef name = isa<AllocaInst, Argument>(pointer) ? sourceName(*pointer) : "";
  return name.starts_with("_") || is_contained({"this", "ref", "agg"}, name) ? "" : name.str();
}

} // namespace gpuc::codegen
