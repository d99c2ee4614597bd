#include "codegen/tuning/loops/streams.h"

#include "abi/kernel_abi.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

/// Returns the parameter that the load reads from, if nothing writes there during the launch.
const Argument *constantSourceOf(const LoadInst &load) {
  const auto *source = dyn_cast<Argument>(getUnderlyingObjectAggressive(load.getPointerOperand()));
  return load.isSimple() && source && source->hasNoAliasAttr() && source->onlyReadsMemory()
             ? source
             : nullptr;
}

bool isSameForAllItems(Value *value, unsigned rank) {
  SetVector<Value *> sources;
  sources.insert(value);
  for (std::size_t k = 0; k < sources.size(); ++k) {
    if (const auto *parameter = dyn_cast<Argument>(sources[k]);
        parameter && parameter->getArgNo() + rank >= parameter->getParent()->arg_size())
      return false;
    auto *instruction = dyn_cast<Instruction>(sources[k]);
    if (!instruction)
      continue;
    const auto *load = dyn_cast<LoadInst>(instruction);
    if (load ? !constantSourceOf(*load)
             : isa<PHINode, AllocaInst>(instruction) || instruction->mayReadOrWriteMemory())
      return false;
    sources.insert_range(instruction->operand_values());
  }
  return true;
}

/// The members of one struct, for instance, share a stream.
struct Draft {
  const SCEVAddRecExpr *line;
  std::int64_t low;
  std::int64_t high;
  Stream stream;

  bool take(ScalarEvolution &evolution, LoadInst &load, const SCEV *address, std::int64_t size) {
    const std::optional<APInt> distance = evolution.computeConstantDifference(address, line);
    if (!distance || !distance->isSignedIntN(16))
      return false;
    const std::int64_t offset = distance->getSExtValue();
    if (std::max(high, offset + size) - std::min(low, offset) > stream.bytes)
      return false;
    low = std::min(low, offset);
    high = std::max(high, offset + size);
    stream.loads.emplace_back(&load, offset);
    return true;
  }
};

} // namespace

bool walksOwnRow(BasicBlock &header, unsigned rank) {
  CountedLoop counted(header);
  const auto isOfRow = [&](Instruction &access) {
    Value *pointer = getLoadStorePointerOperand(&access);
    const SCEVAddRecExpr *line = pointer && !isLocal(pointer) ? counted.lineOf(pointer) : nullptr;
    const auto *step = line ? dyn_cast<SCEVConstant>(line->getOperand(1)) : nullptr;
    return step && step->getAPInt().abs().ule(longestRowStep) &&
           SCEVExprContains(line->getStart(), [&](const SCEV *part) {
             const auto *unknown = dyn_cast<SCEVUnknown>(part);
             return unknown && !isSameForAllItems(unknown->getValue(), rank);
           });
  };
  return counted.rounds &&
         any_of(counted.loop.blocks(), [&](BasicBlock *block) { return any_of(*block, isOfRow); });
}

SmallVector<Stream> findStreams(CountedLoop &counted, unsigned rank,
                                function_ref<bool(unsigned)> isBuffer) {
  ScalarEvolution &evolution = counted.loops.evolution;
  SmallVector<Draft> drafts;
  for (BasicBlock *block : counted.loop.blocks()) {
    if (!counted.loops.dominators.dominates(block, counted.loop.getLoopLatch()))
      continue;
    for (Instruction &instruction : *block) {
      auto *load = dyn_cast<LoadInst>(&instruction);
      const Argument *source = load ? constantSourceOf(*load) : nullptr;
      const SCEVAddRecExpr *line = source && isBuffer(source->getArgNo())
                                       ? counted.lineOf(load->getPointerOperand())
                                       : nullptr;
      if (!line || load->getAlign() > abi::wideAccess)
        continue;
      const auto size =
          static_cast<std::int64_t>(block->getDataLayout().getTypeStoreSize(load->getType()));
      if (any_of(drafts, [&](Draft &draft) { return draft.take(evolution, *load, line, size); }))
        continue;
      const auto *step = dyn_cast<SCEVConstant>(line->getOperand(1));
      Stream stream{.bytes = size, .loads = {{load, 0}}};
      if (step && step->getAPInt().sge(size) && step->getAPInt().sle(longestRowStep)) {
        stream.kind = Stream::Kind::Row;
        stream.bytes = step->getAPInt().getSExtValue();
      } else if (!is_contained({4, 8, 16}, size) || load->getAlign() < size) {
        continue;
      }
      drafts.push_back({line, 0, size, std::move(stream)});
    }
  }

  SmallVector<Stream> streams;
  for (auto &[line, low, high, stream] : drafts) {
    Type *wide = line->getOperand(1)->getType();
    stream.start = counted.expand(
        evolution.getAddExpr(line->getStart(), evolution.getConstant(wide, low, true)));
    stream.step = counted.expand(line->getOperand(1));
    stream.width = high - low;
    for (auto &[load, offset] : stream.loads)
      offset -= low;
    if (stream.kind == Stream::Kind::Row && isSameForAllItems(stream.start, rank))
      stream.kind = Stream::Kind::Sweep;
    streams.push_back(std::move(stream));
  }
  return streams;
}

} // namespace gpuc::codegen
