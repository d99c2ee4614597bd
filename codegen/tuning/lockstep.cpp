#include "codegen/tuning/lockstep.h"

#include "codegen/tuning/divergence.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

/// An item's number within the tile. The last dimension changes fastest.
using Lane = unsigned;
using Values = DenseMap<std::pair<const Value *, Lane>, Value *>;

class Weaver {
public:
  Weaver(Function &woven, ArrayRef<unsigned> sizes, const Divergence &analysis)
      : item(woven), extents(sizes), divergence(analysis) {
    for (const unsigned extent : extents)
      lanes *= extent;
  }

  Function *run() {
    createFunction();
    BasicBlock *start = BasicBlock::Create(item.getContext(), "", tile);
    for (const Instruction &instruction : item.getEntryBlock())
      if (isa<AllocaInst>(instruction))
        for (const Lane lane : lanesOf(&instruction))
          copy(instruction, lane, *start, everywhere);
    IRBuilder<>(start).CreateBr(sharedCopy(&item.getEntryBlock()));
    while (!open.empty())
      weave(*open.pop_back_val());
    return tile;
  }

private:
  /// The copies that one lane has of a detour's blocks, or of the dead ends.
  using Blocks = DenseMap<const BasicBlock *, BasicBlock *>;

  void createFunction() {
    const unsigned shared = item.arg_size() - extents.size();
    SmallVector<Type *> types(item.getFunctionType()->params().take_front(shared));
    for (const auto &[d, extent] : enumerate(extents))
      types.append(extent, item.getArg(shared + d)->getType());
    tile = Function::Create(FunctionType::get(item.getReturnType(), types, false),
                            GlobalValue::InternalLinkage, "tile", item.getParent());
    tile->setAttributes(item.getAttributes());
    tile->setSubprogram(item.getSubprogram());

    Argument *next = tile->arg_begin();
    for (const Argument &parameter : item.args())
      for (const Lane lane : lanesOf(&parameter))
        everywhere[{&parameter, lane}] = next++;
  }

  /// The first lane whose copy of `value` is the same as that of `lane`.
  [[nodiscard]] Lane ownerOf(const Value *value, Lane lane) const {
    const Divergence::Dimensions dimensions = divergence.of(value);
    Lane owner = 0;
    Lane step = 1;
    for (std::size_t d = extents.size(); d-- > 0; step *= extents[d])
      if ((dimensions >> d & 1) != 0)
        owner += lane / step % extents[d] * step;
    return owner;
  }

  [[nodiscard]] SmallVector<Lane> lanesOf(const Value *value) const {
    return filter_to_vector(seq(lanes), [&](Lane lane) { return ownerOf(value, lane) == lane; });
  }

  /// `own` has the values of the instruction's block.
  Instruction *copy(const Instruction &instruction, Lane lane, BasicBlock &into, Values &own) {
    Instruction *copied = instruction.clone();
    // What these say holds within one item.
    copied->setMetadata(LLVMContext::MD_alias_scope, nullptr);
    copied->setMetadata(LLVMContext::MD_noalias, nullptr);
    // Splitting a back edge has left its loop's hints on both halves, which then never merge again.
    if (const BasicBlock *before = instruction.getParent()->getSinglePredecessor();
        before && before->getTerminator()->hasMetadata(LLVMContext::MD_loop))
      copied->setMetadata(LLVMContext::MD_loop, nullptr);
    for (Use &operand : copied->operands())
      if (isa<Instruction, Argument>(operand))
        operand = (isa<AllocaInst, Argument>(operand) ? everywhere : own)
                      .at({operand.get(), ownerOf(operand, lane)});
    copied->insertInto(&into, into.end());
    own[{&instruction, ownerOf(&instruction, lane)}] = copied;
    return copied;
  }

  BasicBlock *createBlock() { return BasicBlock::Create(item.getContext(), "", tile); }

  BasicBlock *sharedCopy(const BasicBlock *block) {
    // If all items fail, the first may speak for them.
    if (divergence.isDeadEnd(block))
      return loneCopy(block, 0, deadEnds[0]);
    BasicBlock *&copied = sharedCopies[block];
    if (!copied) {
      copied = createBlock();
      open.push_back(block);
    }
    return copied;
  }

  void leadOn(Instruction &branch, Lane lane, Blocks &copies) {
    for (unsigned k = 0; k < branch.getNumSuccessors(); ++k)
      branch.setSuccessor(k, loneCopy(branch.getSuccessor(k), lane, copies));
  }

  BasicBlock *loneCopy(const BasicBlock *block, Lane lane, Blocks &ofDetour) {
    Blocks &copies = divergence.isDeadEnd(block) ? deadEnds[lane] : ofDetour;
    if (BasicBlock *known = copies.lookup(block))
      return known;
    BasicBlock *copied = copies[block] = createBlock();
    Values own;
    for (const Instruction &instruction : *block)
      copy(instruction, lane, *copied, own);
    leadOn(copied->back(), lane, copies);
    return copied;
  }

  void weave(const BasicBlock &block) {
    BasicBlock *into = sharedCopies.lookup(&block);
    Values own;
    for (const Instruction &instruction : block)
      if (!isa<AllocaInst>(instruction) && !instruction.isTerminator())
        for (const Lane lane : lanesOf(&instruction))
          copy(instruction, lane, *into, own);

    const Divergence::Detour *detour = divergence.detourAfter(&block);
    if (!detour) {
      Instruction *branch = copy(block.back(), 0, *into, own);
      for (unsigned k = 0; k < branch->getNumSuccessors(); ++k)
        branch->setSuccessor(k, sharedCopy(branch->getSuccessor(k)));
      return;
    }
    for (const Lane lane : seq(lanes)) {
      BasicBlock *next = lane + 1 < lanes ? createBlock() : sharedCopy(detour->end);
      Blocks copies{{detour->end, next}};
      leadOn(*copy(block.back(), lane, *into, own), lane, copies);
      into = next;
    }
  }

  Function &item;
  ArrayRef<unsigned> extents;
  const Divergence &divergence;
  unsigned lanes = 1;
  Function *tile = nullptr;
  /// The parameters, locals and variables.
  Values everywhere;
  Blocks sharedCopies;
  std::map<Lane, Blocks> deadEnds;
  SmallVector<const BasicBlock *> open;
};

} // namespace

Function *runInLockstep(Function &item, ArrayRef<unsigned> extents, bool mayRepeat,
                        Optimiser &optimiser) {
  ValueToValueMapTy map;
  Function *draft = CloneFunction(&item, map);
  const Divergence divergence(*draft, extents, optimiser);
  Function *tile = divergence.isMostlyShared() && (!mayRepeat || divergence.toleratesRepeats())
                       ? Weaver(*draft, extents, divergence).run()
                       : nullptr;
  draft->eraseFromParent();
  if (tile)
    optimiser.run(tile, "mem2reg,simplifycfg<no-keep-loops>,early-cse,adce");
  return tile;
}

} // namespace gpuc::codegen
