#include "codegen/host/deferral/host_loops.h"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

namespace gpuc::codegen::deferral {
namespace {

using namespace llvm;

/// Accesses that move together and are at most this far apart share a touch.
constexpr std::int64_t widestGap = 1024;
constexpr std::size_t mostCandidates = 64;
/// The branches of more touches would slow the back end down. So those that run only once between
/// two launches then call the runtime without a test.
constexpr std::size_t mostTested = 500;
/// No loop that moves through memory takes more steps, and sums of such products fit in 128 bits.
constexpr std::uint64_t mostSteps = std::uint64_t{1} << 57;

DenseSet<const Loop *> launchingLoops(const LoopInfo &loops, const Zone &zone) {
  DenseSet<const Loop *> found;
  for (const Instruction *launch : zone.launches)
    for (const Loop *loop = loops.getLoopFor(launch->getParent()); loop;
         loop = loop->getParentLoop())
      found.insert(loop);
  return found;
}

/// Returns true if all that is known of a loop's length is that its counter does not overflow, as
/// when it loads its limit anew each time. To sweep so far would fetch all data that lies beyond.
bool endsOnlyWithType(const Loop &loop, ScalarEvolution &evolution) {
  constexpr unsigned plausibleBits = 27;
  const auto *most = dyn_cast<SCEVConstant>(evolution.getSymbolicMaxBackedgeTakenCount(&loop));
  return most && most->getAPInt().getActiveBits() > plausibleBits &&
         !evolution.hasLoopInvariantBackedgeTakenCount(&loop);
}

void addPlainCopy(Loop &loop, BasicBlock &preheader, RuntimeInterface &runtime) {
  ValueToValueMapTy copies;
  SmallVector<BasicBlock *> blocks;
  for (BasicBlock *block : loop.blocks()) {
    blocks.push_back(CloneBasicBlock(block, copies, ".plain", block->getParent()));
    copies[block] = blocks.back();
  }
  remapInstructionsInBlocks(blocks, copies);

  SmallVector<BasicBlock *> exits;
  loop.getUniqueExitBlocks(exits);
  for (BasicBlock *exit : exits) {
    for (PHINode &phi : exit->phis()) {
      for (const unsigned k : seq(phi.getNumIncomingValues())) {
        Value *copy = copies.lookup(phi.getIncomingValue(k));
        if (loop.contains(phi.getIncomingBlock(k)))
          phi.addIncoming(copy ? copy : phi.getIncomingValue(k),
                          cast<BasicBlock>(copies[phi.getIncomingBlock(k)]));
      }
    }
  }
  // The branch is changed in place, since touches refer to it.
  Instruction *branch = preheader.getTerminator();
  BasicBlock *choice = BasicBlock::Create(branch->getContext(), "", preheader.getParent());
  auto *plainHeader = cast<BasicBlock>(copies[loop.getHeader()]);
  IRBuilder<> builder(choice);
  BranchInst *either = builder.CreateCondBr(builder.getTrue(), plainHeader, loop.getHeader());
  either->setCondition(runtime.isWindowEmpty(either));
  branch->setSuccessor(0, choice);
  choice->replaceSuccessorsPhiUsesWith(&preheader, choice);
}

} // namespace

/// The bytes from `start + begin` to `start + end`, moved by each stride up to `steps` times.
struct HostLoops::Sweep {
  struct Stride {
    const SCEV *bytes, *steps;
    bool operator==(const Stride &) const = default;
  };

  const Loop *loop;
  Access::Kind kind;
  const SCEV *start;
  std::int64_t begin, end;
  SmallVector<Stride, 2> strides;
};

HostLoops::HostLoops(Function &host) : loops(host) {
  for (Loop *loop : loops.info)
    formLCSSARecursively(*loop, loops.dominators, &loops.info, &loops.evolution);
}

std::optional<HostLoops::Sweep> HostLoops::sweepOf(const Touch &touch, const Loop &outermost) {
  const Access &access = touch.access;
  const auto *bytes = dyn_cast_or_null<ConstantInt>(access.bytes);
  if (!bytes || !bytes->getValue().isIntN(32) || access.count ||
      access.kind == Access::Kind::Free || !access.pointer->getType()->isPointerTy() ||
      !outermost.getLoopPreheader())
    return std::nullopt;

  const SCEVExpander expander(loops.evolution, "touch");
  const auto isKnownBefore = [&](const SCEV *value) {
    return !isa<SCEVCouldNotCompute>(value) && loops.evolution.isLoopInvariant(value, &outermost) &&
           !SCEVExprContains(value,
                             [&](const SCEV *part) {
                               const auto *counter = dyn_cast<SCEVAddRecExpr>(part);
                               return counter && !counter->getLoop()->contains(&outermost);
                             }) &&
           expander.isSafeToExpandAt(value, outermost.getLoopPreheader()->getTerminator());
  };
  Sweep sweep{&outermost,
              access.kind,
              loops.evolution.getSCEVAtScope(access.pointer,
                                             loops.info.getLoopFor(touch.before->getParent())),
              touch.offset,
              touch.offset + static_cast<std::int64_t>(bytes->getZExtValue()),
              {}};
  while (!isKnownBefore(sweep.start)) {
    const auto *counter = dyn_cast<SCEVAddRecExpr>(sweep.start);
    if (!counter || !counter->isAffine() || !outermost.contains(counter->getLoop()))
      return std::nullopt;
    const Sweep::Stride stride{
        counter->getStepRecurrence(loops.evolution),
        loops.evolution.getSymbolicMaxBackedgeTakenCount(counter->getLoop())};
    if (!isKnownBefore(stride.bytes) || !isKnownBefore(stride.steps) ||
        loops.evolution.getTypeSizeInBits(stride.steps->getType()) > 64 ||
        endsOnlyWithType(*counter->getLoop(), loops.evolution))
      return std::nullopt;
    sweep.strides.push_back(stride);
    sweep.start = counter->getStart();
  }
  return sweep;
}

/// An access under a condition, or in a loop that ends early, may have a start or a count that
/// means nothing. So the range is computed without wrapping, and is everything if it would wrap.
Touch HostLoops::touchFor(const Sweep &sweep) {
  Instruction *before = sweep.loop->getLoopPreheader()->getTerminator();
  SCEVExpander expander(loops.evolution, "touch");
  IRBuilder<> builder(before);
  const auto valueOf = [&](const SCEV *value) {
    Value *expanded = expander.expandCodeFor(value, value->getType(), before);
    return isa<ConstantInt>(expanded) ? expanded : builder.CreateFreeze(expanded);
  };
  if (sweep.strides.empty())
    return {before,
            {sweep.kind, valueOf(sweep.start), builder.getInt64(sweep.end - sweep.begin)},
            sweep.begin};

  IntegerType *wide = builder.getInt128Ty();
  const auto number = [&](std::int64_t value) { return ConstantInt::getSigned(wide, value); };
  Value *start =
      builder.CreateZExt(builder.CreatePtrToInt(valueOf(sweep.start), builder.getInt64Ty()), wide);
  Value *begin = builder.CreateAdd(start, number(sweep.begin));
  Value *end = builder.CreateAdd(start, number(sweep.end));
  for (const Sweep::Stride &stride : sweep.strides) {
    Value *steps = builder.CreateBinaryIntrinsic(
        Intrinsic::umin, builder.CreateZExt(valueOf(stride.steps), builder.getInt64Ty()),
        builder.getInt64(mostSteps));
    Value *way = builder.CreateMul(builder.CreateSExt(valueOf(stride.bytes), wide),
                                   builder.CreateZExt(steps, wide));
    begin =
        builder.CreateAdd(begin, builder.CreateBinaryIntrinsic(Intrinsic::smin, way, number(0)));
    end = builder.CreateAdd(end, builder.CreateBinaryIntrinsic(Intrinsic::smax, way, number(0)));
  }
  Value *highest = number(std::numeric_limits<std::int64_t>::max());
  Value *fits =
      builder.CreateAnd(builder.CreateIsNotNeg(begin), builder.CreateICmpSLE(end, highest));
  const auto narrow = [&](Value *exact, Value *otherwise) {
    return builder.CreateTrunc(builder.CreateSelect(fits, exact, otherwise), builder.getInt64Ty());
  };
  Value *first = builder.CreateIntToPtr(narrow(begin, number(0)), builder.getPtrTy());
  return {before, {sweep.kind, first, narrow(builder.CreateSub(end, begin), highest)}};
}

void HostLoops::hoist(std::vector<Touch> &touches, const Zone &zone) {
  const DenseSet<const Loop *> launching = launchingLoops(loops.info, zone);
  std::vector<Sweep> sweeps;
  const auto joins = [&](Sweep &other, const Sweep &sweep) {
    if (other.loop != sweep.loop || other.kind != sweep.kind || other.strides != sweep.strides)
      return false;
    const std::optional<APInt> distance =
        loops.evolution.computeConstantDifference(sweep.start, other.start);
    // Values that stay in place are kept apart from the data between them.
    if (!distance || distance->abs().ugt(sweep.strides.empty() ? 0 : widestGap))
      return false;
    const std::int64_t begin = sweep.begin + distance->getSExtValue();
    const std::int64_t end = sweep.end + distance->getSExtValue();
    const std::int64_t gap = sweep.strides.empty() ? 0 : widestGap;
    if (begin > other.end + gap || other.begin > end + gap)
      return false;
    other.begin = std::min(other.begin, begin);
    other.end = std::max(other.end, end);
    return true;
  };
  erase_if(touches, [&](const Touch &touch) {
    std::optional<Sweep> widest;
    for (const Loop *loop = loops.info.getLoopFor(touch.before->getParent());
         loop && !launching.contains(loop); loop = loop->getParentLoop()) {
      std::optional<Sweep> sweep = sweepOf(touch, *loop);
      if (!sweep)
        break;
      widest = std::move(sweep);
    }
    if (widest && none_of(MutableArrayRef(sweeps).take_back(mostCandidates),
                          [&](Sweep &other) { return joins(other, *widest); }))
      sweeps.push_back(*widest);
    return widest.has_value();
  });
  for (const Sweep &sweep : sweeps)
    touches.push_back(touchFor(sweep));
  if (touches.size() <= mostTested)
    return;
  for (Touch &touch : touches) {
    const Loop *loop = loops.info.getLoopFor(touch.before->getParent());
    touch.isTested = touch.access.kind == Access::Kind::Free || (loop && !launching.contains(loop));
  }
}

void HostLoops::addPlainCopies(ArrayRef<Touch> touches, const Zone &zone,
                               RuntimeInterface &runtime) {
  const DenseSet<const Loop *> launching = launchingLoops(loops.info, zone);
  SetVector<Loop *> slowed;
  const auto noteWork = [&](const BasicBlock *block) {
    Loop *outermost = nullptr;
    for (Loop *loop = loops.info.getLoopFor(block); loop && !launching.contains(loop);
         loop = loop->getParentLoop())
      outermost = loop;
    if (outermost && outermost->getLoopPreheader() &&
        all_of(outermost->blocks(), [](BasicBlock *each) { return canDuplicate(*each); }))
      slowed.insert(outermost);
  };
  for (const Touch &touch : touches)
    noteWork(touch.before->getParent());
  for (const Zone::Member &member : zone.members)
    if (member.effect.callee || member.effect.mayThrow ||
        member.effect.precaution != Precaution::None)
      noteWork(member.instruction->getParent());
  for (const auto &[exit, predecessors] : zone.exits)
    noteWork(exit);

  SmallVector<BasicBlock *> preheaders;
  for (Loop *loop : slowed) {
    formLCSSARecursively(*loop, loops.dominators, &loops.info, &loops.evolution);
    preheaders.push_back(loop->getLoopPreheader());
  }
  for (const auto [loop, preheader] : zip(slowed, preheaders))
    addPlainCopy(*loop, *preheader, runtime);
}

} // namespace gpuc::codegen::deferral
