#include "codegen/teams/find_team.h"

#include "abi/kernel_abi.h"
#include "codegen/ir/failures.h"
#include "codegen/ir/markers.h"
#include "codegen/normalise/unset_values.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

/// On the CPU, all items' values are on one thread's stack.
constexpr std::uint64_t mostOwnBytes = 1 << 20;

std::int64_t constantArgument(const CallInst &marker, unsigned number) {
  return cast<ConstantInt>(marker.getArgOperand(number))->getSExtValue();
}

class TeamFinder {
public:
  explicit TeamFinder(KernelIr &searched)
      : kernel(searched), function(*searched.item), team(searched.team) {
    for (Instruction *instruction : kernel.instructions())
      if (const Marker marker = markerOf(*instruction);
          marker >= Marker::Team && marker <= Marker::Own)
        markers[marker].push_back(cast<CallInst>(instruction));
  }

  void run() {
    if (!markers.contains(Marker::Team))
      return;
    team.items = 1;
    for (unsigned d = 0; d < 3; ++d)
      if (const std::int64_t extent = constantArgument(*markers[Marker::Team].front(), d))
        team.items *= team.extents.emplace_back(extent);

    const DominatorTree dominators(function);
    checkControl(dominators);
    std::vector<SmallVector<BasicBlock *>> bodies;
    for (CallInst *test : markers[Marker::Phase])
      if (kernel.errors.empty())
        bodies.push_back(bodyOf(*test, dominators));
    if (!kernel.errors.empty())
      return;
    for (const auto &[test, body] : zip(markers[Marker::Phase], bodies))
      makeLoops(*test, body);

    for (CallInst *index : markers[Marker::Item])
      replace(*index, team.phaseOf(*index)->members[constantArgument(*index, 0)]);
    for (CallInst *declaration : markers[Marker::Scratch])
      addScratch(*declaration);
    for (CallInst *declaration : markers[Marker::PerItem])
      addOwnValues(*declaration);
    for (CallInst *use : markers[Marker::Own])
      findOwnValue(*use);
  }

private:
  static void replace(CallInst &marker, Value *value) {
    marker.replaceAllUsesWith(value);
    marker.eraseFromParent();
  }

  void checkControl(const DominatorTree &dominators) {
    for (const auto &[marker, calls] : markers)
      for (const CallInst *call : calls)
        if (call->getFunction() != &function)
          return kernel.refuse(*call, "a recursive function cannot run a phase, or use "
                                      "gpuc::scratch or gpuc::per_item; write it as a loop");
    ReversePostOrderTraversal<const Function *> blocks(&function);
    if (containsIrreducibleCFG<const BasicBlock *>(blocks, LoopInfo(dominators)))
      kernel.refuse(*markers[Marker::Team].front(),
                    "a kernel of teams cannot jump into a loop; enter each loop at its top");
  }

  SmallVector<BasicBlock *> bodyOf(CallInst &test, const DominatorTree &dominators) {
    BasicBlock *header = test.getParent();
    const auto *branch = dyn_cast<BranchInst>(header->getTerminator());
    SmallVector<BasicBlock *> body;
    if (!branch || !branch->isConditional() || branch->getCondition() != &test) {
      kernel.refuse(test, "every item of this phase has undefined behaviour; does a function that "
                          "it calls lack a return?");
      return body;
    }
    dominators.getDescendants(branch->getSuccessor(0), body);
    for (const CallInst *other : markers[Marker::Phase])
      if (dominators.dominates(branch->getSuccessor(0), other->getParent()))
        kernel.refuse(*other, "a phase cannot run another phase, as the team's reduce and scan "
                              "and a new gpuc::per_item do; end the first before the second");
    // Only the header can carry a value from item to item, or out of the phase.
    for (const PHINode &phi : header->phis())
      for (const auto &[value, from] : zip(phi.incoming_values(), phi.blocks()))
        if (const auto *write = dyn_cast<Instruction>(value);
            value != &phi && is_contained(body, from))
          refuseTeamVariable(kernel,
                             write && is_contained(body, write->getParent()) ? *write : test, phi);
    return body;
  }

  void makeLoops(CallInst &test, ArrayRef<BasicBlock *> body) {
    BasicBlock *header = test.getParent();
    BasicBlock *first = header->getTerminator()->getSuccessor(0);
    BasicBlock *after = header->getTerminator()->getSuccessor(1);
    Team::Phase &phase = team.phases.emplace_back();
    const auto newBlock = [&](BasicBlock *before) {
      BasicBlock *block = BasicBlock::Create(function.getContext(), "", &function, before);
      team.phaseOfBlock[block] = &phase;
      return block;
    };
    for (const BasicBlock *block : body)
      team.phaseOfBlock[block] = &phase;

    IRBuilder<> builder(&test);
    BasicBlock *next = BasicBlock::Create(function.getContext(), "", &function, after);
    builder.SetInsertPoint(next);
    builder.CreateBr(after);
    after->replacePhiUsesWith(header, next);
    header->getTerminator()->eraseFromParent();
    replace(test, builder.getFalse());

    BasicBlock *outer = header;
    for (const unsigned extent : team.extents) {
      BasicBlock *top = newBlock(first);
      builder.SetInsertPoint(outer);
      builder.CreateBr(top);
      builder.SetInsertPoint(top);
      PHINode *member = phase.members.emplace_back(builder.CreatePHI(builder.getInt32Ty(), 2));
      BasicBlock *bottom = newBlock(next);
      builder.SetInsertPoint(bottom);
      Value *following = builder.CreateAdd(member, builder.getInt32(1), "", true, true);
      phase.repeats.push_back(builder.CreateCondBr(
          builder.CreateICmpSLT(following, builder.getInt32(extent)), top, next));
      member->addIncoming(builder.getInt32(0), outer);
      member->addIncoming(following, bottom);
      outer = top;
      next = bottom;
    }
    phase.start = cast<BranchInst>(header->getTerminator());

    const auto ends = filter_to_vector(
        body, [&](BasicBlock *block) { return is_contained(successors(block), header); });
    for (BasicBlock *end : ends) {
      for (PHINode &phi : header->phis())
        phi.removeIncomingValueIf([&](unsigned k) { return phi.getIncomingBlock(k) == end; },
                                  false);
      end->getTerminator()->replaceSuccessorWith(header, next);
    }
    builder.SetInsertPoint(outer);
    // A phase that always fails still needs its loops.
    if (ends.empty())
      builder.CreateCondBr(builder.getTrue(), first, next);
    else
      builder.CreateBr(first);
    first->replacePhiUsesWith(header, outer);
  }

  bool isBetweenPhases(const CallInst &declaration, const char *type) {
    if (team.phaseOf(declaration))
      kernel.refuse(declaration, std::string("a phase cannot declare a ") + type +
                                     "; declare it before the phase, or use a plain local");
    return !team.phaseOf(declaration);
  }

  void addScratch(CallInst &declaration) {
    if (!isBetweenPhases(declaration, "gpuc::scratch"))
      return;
    Team::Scratch scratch{&declaration,
                          cast<CallInst>(declaration.clone()),
                          constantText(declaration.getArgOperand(3)).value_or("the scratch"),
                          constantArgument(declaration, 1),
                          constantArgument(declaration, 2),
                          std::nullopt};
    Value *length = declaration.getArgOperand(0);
    if (const auto *count = dyn_cast<ConstantInt>(length); count && count->isNegative())
      kernel.refuse(declaration, "'" + scratch.name + "' has a negative length");
    else if (count)
      scratch.bytes = std::min<std::uint64_t>(
          SaturatingMultiply<std::uint64_t>(count->getZExtValue(), scratch.unit), INT64_MAX >> 16);
    else if (scratch.alignment > static_cast<std::int64_t>(abi::scratchAlignment))
      kernel.refuse(declaration, "the elements of '" + scratch.name +
                                     "' have an alignment of more than 16 bytes, so its length "
                                     "must be a constant");
    scratch.start->setArgOperand(0, Constant::getNullValue(length->getType()));
    scratch.start->insertBefore(function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    declaration.replaceAllUsesWith(scratch.start);
    team.scratch.push_back(std::move(scratch));
  }

  void addOwnValues(CallInst &declaration) {
    if (!isBetweenPhases(declaration, "gpuc::per_item"))
      return;
    const std::uint64_t bytes = constantArgument(declaration, 0);
    ownBytes += bytes * team.items;
    if (ownBytes > mostOwnBytes)
      kernel.refuse(declaration, "the team's gpuc::per_item values take more than " +
                                     std::to_string(mostOwnBytes) +
                                     " bytes; use a smaller team, or keep them in a buffer");
    const std::uint64_t room = kernel.target.isGpu ? bytes : bytes * team.items;
    Value *storage = createLocal(function, room, constantArgument(declaration, 1));
    IRBuilder<> builder(&declaration);
    createZeroing(builder, storage, room, Align(constantArgument(declaration, 1)));
    team.ownValues.insert(storage->stripPointerCasts());
    replace(declaration, storage);
  }

  void findOwnValue(CallInst &use) {
    const Team::Phase *phase = team.phaseOf(use);
    if (!phase)
      return kernel.refuse(use, "a gpuc::per_item has a value only within a phase; use it in "
                                "team.each, or combine the items' values with the team's reduce");
    Value *own = use.getArgOperand(0);
    if (!kernel.target.isGpu) {
      IRBuilder<> builder(&use);
      Value *number = builder.getInt32(0);
      for (const auto &[member, extent] : zip(phase->members, team.extents))
        number =
            builder.CreateNSWAdd(builder.CreateNSWMul(number, builder.getInt32(extent)), member);
      own = builder.CreateInBoundsGEP(ArrayType::get(builder.getInt8Ty(), constantArgument(use, 1)),
                                      own, builder.CreateSExt(number, builder.getInt64Ty()));
    }
    replace(use, own);
  }

  KernelIr &kernel;
  Function &function;
  Team &team;
  std::map<Marker, std::vector<CallInst *>> markers;

  std::uint64_t ownBytes = 0;
};

} // namespace

void findTeam(KernelIr &kernel) { TeamFinder(kernel).run(); }

void refuseTeamVariable(KernelIr &kernel, const Instruction &write, const Value &variable) {
  const std::string name = sourceName(variable).str();
  kernel.refuse(write, "data race on " + (name.empty() ? "a local" : "'" + name + "'") +
                           ", which belongs to the team and is written in a phase; keep a value "
                           "for each item in a gpuc::per_item, share data in a gpuc::scratch, or "
                           "combine values with the team's reduce");
}

} // namespace gpuc::codegen
