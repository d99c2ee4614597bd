#include "codegen/tuning/addresses.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

/// A value, and whether it is brought to 64 bits with its sign.
using Atom = std::pair<const Value *, bool>;
/// For each sorted product of atoms, its factor modulo 2^64, which is not zero.
using Polynomial = std::map<std::vector<Atom>, std::uint64_t>;

void addTo(Polynomial &sum, const std::vector<Atom> &product, std::uint64_t factor) {
  sum[product] += factor;
  if (sum[product] == 0)
    sum.erase(product);
}

Polynomial constant(std::uint64_t value) {
  return value == 0 ? Polynomial() : Polynomial{{{}, value}};
}

Polynomial add(Polynomial a, const Polynomial &b, std::uint64_t scale = 1) {
  for (const auto &[product, factor] : b)
    addTo(a, product, factor * scale);
  return a;
}

Polynomial multiply(const Polynomial &a, const Polynomial &b) {
  Polynomial result;
  for (const auto &[left, leftFactor] : a) {
    for (const auto &[right, rightFactor] : b) {
      std::vector<Atom> product;
      std::ranges::merge(left, right, std::back_inserter(product));
      addTo(result, product, leftFactor * rightFactor);
    }
  }
  return result;
}

/// It trusts the flags that rule out a wrap. If one is broken the result is poison, so the
/// polynomials of two accesses that both run do give their addresses.
class Expander {
public:
  Expander() = default;
  /// For the values of the round after the one that `present` describes. What it cannot express
  /// in those terms sets `isLost`.
  Expander(const BasicBlock &loop, Expander &present) : repeated(&loop), previous(&present) {}

  Polynomial of(const Value *value, bool isSigned = true) {
    isSigned |= value->getType()->isPointerTy() || value->getType()->isIntegerTy(64);
    const auto *instruction = dyn_cast<Instruction>(value);
    if (repeated && (!instruction || instruction->getParent() != repeated))
      return previous->of(value, isSigned);
    if (const auto *phi = dyn_cast<PHINode>(value); repeated && phi)
      return previous->of(phi->getIncomingValueForBlock(repeated), isSigned);
    if (const auto *number = dyn_cast<ConstantInt>(value))
      return constant(isSigned ? number->getSExtValue() : number->getZExtValue());
    if (const auto found = known.find({value, isSigned}); found != known.end())
      return found->second;

    std::optional<Polynomial> result;
    if (instruction && depth < deepest) {
      ++depth;
      result = expand(*instruction, isSigned);
      --depth;
    }
    const auto isSteep = [](const auto &term) { return term.first.size() > mostFactors; };
    if (!result || result->size() > mostTerms || any_of(*result, isSteep)) {
      result = Polynomial{{{{value, isSigned}}, 1}};
      isLost = true;
    }
    return known[{value, isSigned}] = *result;
  }

  bool isLost = false;

private:
  static constexpr unsigned deepest = 100;
  static constexpr std::size_t mostTerms = 40;
  static constexpr std::size_t mostFactors = 5;

  std::optional<Polynomial> expandAddress(const GetElementPtrInst &gep) {
    SmallMapVector<Value *, APInt, 4> indices;
    APInt offset(64, 0);
    if (gep.getDataLayout().getIndexTypeSizeInBits(gep.getType()) != 64 ||
        !gep.collectOffset(gep.getDataLayout(), 64, indices, offset))
      return std::nullopt;
    Polynomial sum = add(of(gep.getPointerOperand()), constant(offset.getZExtValue()));
    for (const auto &[index, scale] : indices) {
      if (index->getType()->getScalarSizeInBits() > 64)
        return std::nullopt;
      sum = add(std::move(sum), of(index), scale.getZExtValue());
    }
    return sum;
  }

  std::optional<Polynomial> expand(const Instruction &instruction, bool isSigned) {
    if (const auto *gep = dyn_cast<GetElementPtrInst>(&instruction))
      return expandAddress(*gep);
    if (isa<ZExtInst>(instruction))
      return of(instruction.getOperand(0), instruction.hasNonNeg());
    if (isa<SExtInst>(instruction) && isSigned)
      return of(instruction.getOperand(0));
    if (!isa<BinaryOperator>(instruction) || !isa<OverflowingBinaryOperator>(instruction) ||
        !(instruction.getType()->isIntegerTy(64) ||
          (isSigned ? instruction.hasNoSignedWrap() : instruction.hasNoUnsignedWrap())))
      return std::nullopt;
    const Polynomial a = of(instruction.getOperand(0), isSigned);
    const Value *second = instruction.getOperand(1);
    switch (instruction.getOpcode()) {
    case Instruction::Add:
      return add(a, of(second, isSigned));
    case Instruction::Sub:
      return add(a, of(second, isSigned), ~std::uint64_t{0});
    case Instruction::Mul:
      return multiply(a, of(second, isSigned));
    default:
      if (const auto *shift = dyn_cast<ConstantInt>(second); shift && shift->getValue().ult(64))
        return add({}, a, std::uint64_t{1} << shift->getZExtValue());
      return std::nullopt;
    }
  }

  const BasicBlock *repeated = nullptr;
  Expander *previous = nullptr;
  std::map<Atom, Polynomial> known;
  unsigned depth = 0;
};

/// The value that it has in the first round. The expander has followed all that it is made of.
Value *inFirstRound(Value *value, BasicBlock &loop, BasicBlock &preheader,
                    DenseMap<Value *, Value *> &copies) {
  auto *instruction = dyn_cast<Instruction>(value);
  if (!instruction || instruction->getParent() != &loop)
    return value;
  if (auto *phi = dyn_cast<PHINode>(value))
    return phi->getIncomingValueForBlock(&preheader);
  if (Value *known = copies.lookup(value))
    return known;
  Instruction *copy = instruction->clone();
  for (Use &operand : copy->operands())
    operand = inFirstRound(operand, loop, preheader, copies);
  copy->insertBefore(preheader.getTerminator()->getIterator());
  return copies[value] = copy;
}

/// The one instruction in the loop that may write what `load` reads, if it is a later store.
StoreInst *onlyWriter(LoadInst &load) {
  StoreInst *writer = nullptr;
  for (Instruction &instruction : *load.getParent()) {
    auto *store = dyn_cast<StoreInst>(&instruction);
    if (!instruction.mayWriteToMemory() ||
        (store && areApart(store->getPointerOperand(), load.getPointerOperand())))
      continue;
    if (!store || writer || !store->isSimple() || store->comesBefore(&load))
      return nullptr;
    writer = store;
  }
  return writer;
}

} // namespace

bool areApart(const Value *a, const Value *b) {
  const Value *first = getUnderlyingObjectAggressive(a);
  const Value *second = getUnderlyingObjectAggressive(b);
  return first != second && isIdentifiedObject(first) && isIdentifiedObject(second);
}

void shareAddresses(Function &function) {
  struct Anchor {
    Instruction *access;
    std::uint64_t offset;
  };
  const DominatorTree dominators(function);
  Expander expander;
  std::map<Polynomial, SmallVector<Anchor, 1>> families;
  for (BasicBlock *block : ReversePostOrderTraversal(&function)) {
    for (Instruction &access : *block) {
      Value *pointer = getLoadStorePointerOperand(&access);
      if (!pointer || isa<AllocaInst>(getUnderlyingObject(pointer)))
        continue;
      Polynomial address = expander.of(pointer);
      const std::uint64_t offset = address[{}];
      address.erase(std::vector<Atom>());
      SmallVector<Anchor, 1> &family = families[address];
      // An address that only cancels out to the same sum may point into another buffer.
      const auto *anchor = find_if(family, [&](const Anchor &each) {
        return dominators.dominates(each.access, &access) &&
               getUnderlyingObject(getLoadStorePointerOperand(each.access)) ==
                   getUnderlyingObject(pointer);
      });
      if (anchor == family.end()) {
        family.push_back({&access, offset});
        continue;
      }
      IRBuilder<> builder(&access);
      access.setOperand(isa<LoadInst>(access) ? 0 : 1,
                        builder.CreatePtrAdd(getLoadStorePointerOperand(anchor->access),
                                             builder.getInt64(offset - anchor->offset)));
    }
  }
}

bool Separations::keepApart(const LoadInst &load, const StoreInst &store) {
  constexpr std::size_t mostConditions = 32;
  if (areApart(load.getPointerOperand(), store.getPointerOperand()))
    return true;
  const DataLayout &layout = load.getDataLayout();
  const std::uint64_t loaded = layout.getTypeStoreSize(load.getType());
  const std::uint64_t stored = layout.getTypeStoreSize(store.getValueOperand()->getType());
  // They overlap just if the load's last byte is less than `reach` past the store's first.
  const std::uint64_t reach = loaded + stored - 1;
  Expander expander;
  const Polynomial distance = add(add(expander.of(load.getPointerOperand()), constant(loaded - 1)),
                                  expander.of(store.getPointerOperand()), ~std::uint64_t{0});

  Condition condition{{}, reach};
  for (const auto &[product, factor] : distance) {
    std::vector<std::pair<unsigned, bool>> parameters;
    for (const auto &[value, isSigned] : product) {
      const auto *parameter = dyn_cast<Argument>(value);
      if (!parameter || parameter->getArgNo() >= fixed || !parameter->getType()->isIntegerTy())
        return false;
      parameters.emplace_back(parameter->getArgNo(), isSigned);
    }
    sort(parameters);
    condition.first[parameters] = factor;
  }
  if (all_of(make_first_range(distance), [](const auto &product) { return product.empty(); }))
    return !distance.empty() && distance.begin()->second >= reach;
  if (conditions.size() < mostConditions)
    conditions.insert(condition);
  return conditions.contains(condition);
}

Value *Separations::hold(IRBuilderBase &builder, ArrayRef<Value *> arguments) const {
  Value *all = builder.getTrue();
  for (const auto &[distance, reach] : conditions) {
    Value *sum = builder.getInt64(0);
    for (const auto &[parameters, factor] : distance) {
      Value *term = builder.getInt64(factor);
      for (const auto &[number, isSigned] : parameters)
        term = builder.CreateMul(
            builder.CreateIntCast(arguments[number], builder.getInt64Ty(), isSigned), term);
      sum = builder.CreateAdd(term, sum);
    }
    all = builder.CreateAnd(builder.CreateICmpUGE(sum, builder.getInt64(reach)), all);
  }
  return all;
}

void carryStores(BasicBlock &loop, BasicBlock &preheader) {
  if (!isGuaranteedToTransferExecutionToSuccessor(&loop))
    return;
  for (Instruction &instruction : make_early_inc_range(loop)) {
    auto *load = dyn_cast<LoadInst>(&instruction);
    StoreInst *store = load && load->isSimple() ? onlyWriter(*load) : nullptr;
    if (!store || store->getValueOperand()->getType() != load->getType())
      continue;
    Expander present;
    Expander next(loop, present);
    if (next.of(load->getPointerOperand()) != present.of(store->getPointerOperand()) || next.isLost)
      continue;
    DenseMap<Value *, Value *> copies;
    IRBuilder<> builder(&loop, loop.begin());
    PHINode *carried = builder.CreatePHI(load->getType(), 2);
    carried->addIncoming(inFirstRound(load, loop, preheader, copies), &preheader);
    carried->addIncoming(store->getValueOperand(), &loop);
    load->replaceAllUsesWith(carried);
    load->eraseFromParent();
  }
}

} // namespace gpuc::codegen
