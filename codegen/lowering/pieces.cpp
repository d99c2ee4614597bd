#include "codegen/lowering/pieces.h"

#include "codegen/ir/large_functions.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/CodeExtractor.h>

#include <deque>

namespace gpuc::codegen {
namespace {

using namespace llvm;

constexpr std::size_t mostBlocks = 4000;
constexpr std::size_t pieceBlocks = 500;
/// A smaller piece is not worth its call.
constexpr std::size_t leastBlocks = 40;
constexpr std::size_t mostCases = 64;

using Case = std::pair<ConstantInt *, BasicBlock *>;

void moveEdge(BasicBlock *target, BasicBlock *from, BasicBlock *to) {
  for (PHINode &phi : target->phis())
    phi.setIncomingBlock(phi.getBasicBlockIndex(from), to);
}

/// Returns the start of a search among sorted cases of `whole`, which ends in short switches.
BasicBlock *searchAmong(ArrayRef<Case> cases, SwitchInst &whole, BasicBlock *otherwise) {
  BasicBlock *start = BasicBlock::Create(whole.getContext(), "", whole.getFunction(), otherwise);
  IRBuilder<> builder(start);
  builder.SetCurrentDebugLocation(whole.getDebugLoc());
  if (cases.size() <= mostCases) {
    SwitchInst *part = builder.CreateSwitch(whole.getCondition(), otherwise);
    for (const auto &[value, target] : cases) {
      part->addCase(value, target);
      moveEdge(target, whole.getParent(), start);
    }
    return start;
  }
  const std::size_t half = cases.size() / 2;
  BasicBlock *lower = searchAmong(cases.take_front(half), whole, otherwise);
  BasicBlock *upper = searchAmong(cases.drop_front(half), whole, otherwise);
  builder.CreateCondBr(builder.CreateICmpULT(whole.getCondition(), cases[half].first), lower,
                       upper);
  return start;
}

void divide(SwitchInst &whole) {
  SmallVector<Case> cases;
  for (const auto &each : whole.cases())
    cases.emplace_back(each.getCaseValue(), each.getCaseSuccessor());
  sort(cases, [](Case a, Case b) { return a.first->getValue().ult(b.first->getValue()); });
  BasicBlock *otherwise = BasicBlock::Create(whole.getContext(), "", whole.getFunction());
  IRBuilder<>(otherwise).CreateBr(whole.getDefaultDest());
  moveEdge(whole.getDefaultDest(), whole.getParent(), otherwise);
  IRBuilder<>(&whole).CreateBr(searchAmong(cases, whole, otherwise));
  whole.eraseFromParent();
}

bool isSwitch(const BasicBlock *block) { return succ_size(block) >= mostCases / 2; }

/// Finds sets of blocks that are entered only at their first.
class PieceFinder {
public:
  explicit PieceFinder(Function &function) : dominators(function), loops(dominators) {
    for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&function))
      if (!block->isEntryBlock() && !taken.contains(block))
        if (SmallVector<BasicBlock *> piece = growFrom(block); piece.size() >= leastBlocks)
          pieces.push_back(std::move(piece));
  }

  std::vector<SmallVector<BasicBlock *>> pieces;

private:
  /// Returns the blocks that go into a piece with this one. A small loop stays whole.
  [[nodiscard]] SmallVector<BasicBlock *> unitOf(BasicBlock *block) const {
    const Loop *loop = loops.isLoopHeader(block) ? loops.getLoopFor(block) : nullptr;
    if (loop && loop->getNumBlocks() <= pieceBlocks)
      return to_vector(loop->getBlocks());
    return {block};
  }

  SmallVector<BasicBlock *> growFrom(BasicBlock *first) {
    SmallVector<BasicBlock *> piece;
    DenseMap<BasicBlock *, unsigned> edgesIn;
    std::deque<BasicBlock *> reached{first};
    for (; !reached.empty(); reached.pop_front()) {
      BasicBlock *block = reached.front();
      const SmallVector<BasicBlock *> unit = unitOf(block);
      const auto backEdges =
          loops.isLoopHeader(block)
              ? count_if(predecessors(block), [&](auto *from) { return is_contained(unit, from); })
              : 0;
      // A switch starts a piece, so that its cases find room there. A failure always does.
      const bool fits =
          succ_size(block) == 0 ||
          (!isSwitch(block) && piece.size() < (isSwitch(first) ? mostBlocks / 2 : pieceBlocks));
      if (taken.contains(block) || isa<ReturnInst>(block->getTerminator()) ||
          (block != first && !(fits && block->hasNPredecessors(edgesIn[block] + backEdges))))
        continue;
      append_range(piece, unit);
      taken.insert_range(unit);
      for (BasicBlock *member : unit) {
        for (BasicBlock *next : successors(member)) {
          ++edgesIn[next];
          reached.push_back(next);
        }
      }
    }
    return piece;
  }

  DominatorTree dominators;
  LoopInfo loops;
  DenseSet<BasicBlock *> taken;
};

} // namespace

bool needsPieces(const Function &function) { return function.size() > mostBlocks; }

SmallVector<Function *> cutIntoPieces(Function &function) {
  for (BasicBlock *block : to_vector(make_pointer_range(function)))
    if (auto *choice = dyn_cast<SwitchInst>(block->getTerminator());
        choice && choice->getNumCases() > mostCases)
      divide(*choice);

  const auto found = PieceFinder(function).pieces;
  const CodeExtractorAnalysisCache cache(function);
  SmallVector<Function *> pieces;
  for (const SmallVector<BasicBlock *> &blocks : found) {
    Function *piece = CodeExtractor(blocks).extractCodeRegion(cache);
    if (!piece)
      continue;
    piece->removeFnAttr(Attribute::AlwaysInline);
    piece->addFnAttr(Attribute::NoInline);
    markLarge(*piece);
    pieces.push_back(piece);
  }
  return pieces;
}

} // namespace gpuc::codegen
