#include "codegen/tuning/loops/staging.h"

#include "abi/kernel_abi.h"
#include "codegen/ir/calls.h"
#include "codegen/tuning/bare_item.h"
#include "codegen/tuning/batches.h"
#include "codegen/tuning/loops/streams.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

#include <bit>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using Kind = Stream::Kind;

/// The values of a loop that all lanes need are in variables, which are 0 where a lane passes by.
struct Plan {
  BasicBlock *preheader = nullptr;
  BasicBlock *header = nullptr;
  BasicBlock *latch = nullptr;
  BasicBlock *exit = nullptr;
  Value *rounds = nullptr;
  SmallVector<Stream> streams = {};
  /// A chunk has so many rounds.
  std::int64_t chunk = 0;

  /// A row starts anywhere within its first 16 bytes, and so may reach into 16 more.
  [[nodiscard]] std::int64_t pitchOf(const Stream &stream) const {
    return chunk * stream.bytes + (stream.kind == Kind::Column ? 0 : abi::wideAccess);
  }
  [[nodiscard]] std::int64_t roomFor(const Stream &stream) const {
    return pitchOf(stream) * (stream.kind == Kind::Sweep ? 1 : abi::stagedThreads);
  }
};

/// Longer chunks take fewer instructions to copy, but leave room for fewer warps. Returns 0 if the
/// streams are too many.
std::int64_t chunkFor(ArrayRef<Stream> streams) {
  constexpr std::int64_t mostBytesOfLane = 400;
  constexpr std::int64_t mostSweptBytes = 2048;
  constexpr std::int64_t shortest = 8;
  constexpr std::int64_t longest = 128;
  std::int64_t own = 0;
  std::int64_t swept = 0;
  for (const Stream &stream : streams)
    (stream.kind == Kind::Sweep ? swept : own) += stream.bytes;
  const auto chunk = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(
      std::min({longest, mostBytesOfLane / std::max<std::int64_t>(own, 1),
                mostSweptBytes / std::max<std::int64_t>(swept, 1)})));
  const auto keepsAlignment = [&](const Stream &stream) {
    return chunk * stream.bytes % abi::wideAccess == 0;
  };
  return !streams.empty() && chunk >= shortest && all_of(streams, keepsAlignment) ? chunk : 0;
}

class Stager {
public:
  explicit Stager(Function &copy) : item(copy), builder(copy.getContext()) {}

  /// Returns false unless the loop only reads, and has loads to stage.
  bool plan(BasicBlock &header, unsigned rank, function_ref<bool(unsigned)> isBuffer) {
    CountedLoop counted(header);
    const Loop &loop = counted.loop;
    if (!counted.rounds || !loop.isOutermost() ||
        any_of(loop.blocks(), [](const BasicBlock *each) { return any_of(*each, writesOutside); }))
      return false;
    Plan made{loop.getLoopPreheader(), &header,        loop.getLoopLatch(),
              loop.getExitBlock(),     counted.rounds, findStreams(counted, rank, isBuffer)};
    made.chunk = chunkFor(made.streams);
    if (made.chunk == 0)
      return false;
    std::int64_t bytes = 0;
    for (const Stream &stream : made.streams) {
      bytes += made.roomFor(stream);
      onlySweeps &= stream.kind == Kind::Sweep;
    }
    stageBytes = std::max<std::uint32_t>(stageBytes, bytes);
    plans.push_back(std::move(made));
    return true;
  }

  void rewrite() {
    for (Plan &each : plans) {
      const auto keep = [&](Value *&value) {
        Value *place = variable(value->getType());
        IRBuilder<>(each.preheader->getTerminator()).CreateStore(value, place);
        value = place;
      };
      keep(each.rounds);
      for (Stream &stream : each.streams) {
        keep(stream.start);
        keep(stream.step);
      }
    }
    putValuesInVariables();
    endUnlessLive();
    for (const Plan &each : plans)
      cutIntoChunks(each);
  }

  std::uint32_t stageBytes = 0;
  bool onlySweeps = true;

private:
  BasicBlock *addBlock() { return BasicBlock::Create(item.getContext(), "", &item); }

  Value *variable(Type *type) {
    IRBuilder<> top(&item.getEntryBlock(), item.getEntryBlock().begin());
    Value *place = top.CreateAlloca(type);
    IRBuilder<>(start).CreateStore(Constant::getNullValue(type), place);
    return place;
  }

  Value *read(Value *place) {
    return builder.CreateLoad(cast<AllocaInst>(place)->getAllocatedType(), place);
  }

  /// After this, blocks can be joined in any way.
  void putValuesInVariables() {
    for (Instruction *each : to_vector(make_pointer_range(instructions(item))))
      if (!isa<AllocaInst>(each) && any_of(each->users(), [&](const User *user) {
            return isa<PHINode>(user) || cast<Instruction>(user)->getParent() != each->getParent();
          }))
        DemoteRegToStack(*each);
    for (BasicBlock &block : item)
      while (auto *phi = dyn_cast<PHINode>(&block.front()))
        DemotePHIToStack(phi);
  }

  void endUnlessLive() {
    Value *isLive = IRBuilder<>(start).CreateIsNotNull(item.getArg(item.arg_size() - 1));
    BasicBlock *entry = start->getParent();
    BasicBlock *body = entry->splitBasicBlock(start);
    BasicBlock *end = addBlock();
    IRBuilder<>(end).CreateRetVoid();
    ReplaceInstWithInst(entry->getTerminator(), BranchInst::Create(body, end, isLive));
    for (Plan &each : plans)
      if (each.preheader == entry)
        each.preheader = body;
  }

  /// Leads all ways to `first`, and returns the block from which each goes on as it would have.
  BasicBlock *funnel(const Plan &plan, BasicBlock *first) {
    Value *way = variable(builder.getInt32Ty());
    BasicBlock *last = addBlock();
    builder.SetInsertPoint(last);
    SwitchInst *onward = builder.CreateSwitch(read(way), plan.exit);
    const SetVector<BasicBlock *> before(from_range, inverse_depth_first(plan.preheader));
    plan.preheader->getTerminator()->setSuccessor(0, first);
    for (BasicBlock *block : drop_begin(before)) {
      Instruction *branch = block->getTerminator();
      for (unsigned k = 0; k < branch->getNumSuccessors(); ++k) {
        if (before.contains(branch->getSuccessor(k)))
          continue;
        ConstantInt *number = builder.getInt32(onward->getNumCases() + 1);
        onward->addCase(number, branch->getSuccessor(k));
        branch->setSuccessor(k, addBlock());
        builder.SetInsertPoint(branch->getSuccessor(k));
        builder.CreateStore(number, way);
        builder.CreateBr(first);
      }
    }
    return last;
  }

  Value *call(const Twine &name, Type *result, ArrayRef<Value *> arguments = {}) {
    return callConvergent(builder, "__gpuc_stage_" + name, result, arguments);
  }

  /// Returns where the data of each stream lies, for the chunk that starts with `round`.
  SmallVector<Value *> placesFor(const Plan &plan, Value *round, Value *stages) {
    Value *stage = builder.CreateAnd(
        builder.CreateTrunc(builder.CreateUDiv(round, builder.getInt64(plan.chunk)),
                            builder.getInt32Ty()),
        builder.CreateSub(stages, builder.getInt32(1)));
    Value *place = blockScratch(builder, builder.CreateMul(stage, builder.getInt32(stageBytes)));
    SmallVector<Value *> places;
    for (const Stream &stream : plan.streams) {
      places.push_back(place);
      place = builder.CreatePtrAdd(place, builder.getInt32(plan.roomFor(stream)));
    }
    return places;
  }

  /// Returns how many of `rounds` lie in the chunk that starts with `round`.
  Value *roundsIn(const Plan &plan, Value *rounds, Value *round) {
    return builder.CreateTrunc(
        builder.CreateBinaryIntrinsic(
            Intrinsic::umin, builder.CreateBinaryIntrinsic(Intrinsic::usub_sat, rounds, round),
            builder.getInt64(plan.chunk)),
        builder.getInt32Ty());
  }

  void cutIntoChunks(const Plan &plan) {
    Type *wide = builder.getInt64Ty();
    BasicBlock *first = addBlock();
    BasicBlock *last = funnel(plan, first);
    BasicBlock *test = addBlock();
    BasicBlock *copy = addBlock();
    BasicBlock *next = addBlock();
    Value *ahead = variable(wide);
    Value *position = variable(builder.getInt32Ty());

    builder.SetInsertPoint(first);
    Value *rounds = read(plan.rounds);
    Value *longest = call("longest", wide, rounds);
    Value *stages = call("count", builder.getInt32Ty(), builder.getInt32(stageBytes));
    Value *lead =
        builder.CreateMul(builder.CreateSub(builder.CreateZExt(stages, wide), builder.getInt64(1)),
                          builder.getInt64(plan.chunk));
    SmallVector<Value *> starts;
    for (const Stream &stream : plan.streams)
      starts.push_back(stream.kind == Kind::Sweep
                           ? call("common", builder.getPtrTy(), {read(stream.start), rounds})
                           : read(stream.start));
    builder.CreateCondBr(builder.CreateIsNull(longest), last, test);

    builder.SetInsertPoint(test);
    Value *round = read(ahead);
    builder.CreateCondBr(builder.CreateICmpULT(round, builder.CreateAdd(longest, lead)), copy,
                         last);

    builder.SetInsertPoint(copy);
    for (const auto &[stream, from, to] :
         zip(plan.streams, starts, placesFor(plan, round, stages))) {
      constexpr std::array names{"rows", "sweep", "column"};
      Value *step =
          stream.kind == Kind::Column ? read(stream.step) : builder.getInt64(stream.bytes);
      call(names[static_cast<std::size_t>(stream.kind)], builder.getVoidTy(),
           {to, builder.CreatePtrAdd(from, builder.CreateMul(round, step)), step,
            builder.getInt32(stream.width),
            roundsIn(plan, stream.kind == Kind::Sweep ? longest : rounds, round),
            builder.getInt32(plan.chunk)});
    }
    call("wait", builder.getVoidTy(), stages);
    // While the first chunks are under way, this wraps around, and no lane has a round there.
    Value *arrived = builder.CreateSub(round, lead);
    Value *count = roundsIn(plan, rounds, arrived);
    SmallVector<Value *> own = placesFor(plan, arrived, stages);
    for (auto [stream, from, place] : zip(plan.streams, starts, own))
      place = ownPart(plan, stream, from, place);
    builder.CreateStore(builder.getInt32(0), position);
    builder.CreateCondBr(builder.CreateIsNull(count), next, plan.header);

    for (const auto &[stream, place] : zip(plan.streams, own))
      readFromStage(stream, place, position);
    plan.latch->getTerminator()->eraseFromParent();
    builder.SetInsertPoint(plan.latch);
    Value *done = builder.CreateAdd(read(position), builder.getInt32(1), "", true, true);
    builder.CreateStore(done, position);
    builder.CreateCondBr(builder.CreateICmpEQ(done, count), next, plan.header);

    builder.SetInsertPoint(next);
    call("release", builder.getVoidTy());
    builder.CreateStore(builder.CreateAdd(read(ahead), builder.getInt64(plan.chunk)), ahead);
    builder.CreateBr(test);
  }

  /// A row keeps its address modulo 16, and so its alignment. Columns are interleaved.
  Value *ownPart(const Plan &plan, const Stream &stream, Value *from, Value *place) {
    Value *lane = callByName(builder, "__gpuc_stage_lane", builder.getInt32Ty(), {});
    if (stream.kind == Kind::Column)
      return builder.CreatePtrAdd(place, builder.CreateMul(lane, builder.getInt32(stream.bytes)));
    if (stream.kind == Kind::Row)
      place = builder.CreatePtrAdd(place,
                                   builder.CreateMul(lane, builder.getInt32(plan.pitchOf(stream))));
    return builder.CreatePtrAdd(
        place,
        builder.CreateAnd(builder.CreatePtrToInt(from, builder.getInt32Ty()), abi::wideAccess - 1));
  }

  void readFromStage(const Stream &stream, Value *place, Value *position) {
    const std::int64_t step = stream.bytes * (stream.kind == Kind::Column ? abi::stagedThreads : 1);
    for (const auto &[load, offset] : stream.loads) {
      builder.SetInsertPoint(load);
      Value *element = builder.CreateInBoundsGEP(ArrayType::get(builder.getInt8Ty(), step), place,
                                                 read(position));
      load->setOperand(0, builder.CreateInBoundsPtrAdd(element, builder.getInt32(offset)));
      load->dropUnknownNonDebugMetadata();
    }
  }

  Function &item;
  IRBuilder<> builder;
  /// The variables are set before this, and the item's own code follows it.
  Instruction *start = new FreezeInst(ConstantInt::getFalse(item.getContext()), "",
                                      item.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  SmallVector<Plan> plans;
};

} // namespace

StagedItem stageLoads(Function &item, unsigned rank, function_ref<bool(unsigned)> isBuffer,
                      Optimiser &optimiser) {
  ValueToValueMapTy copies;
  Function &copy = *copyWithParameters(item, Type::getInt32Ty(item.getContext()), copies);
  gatherVariables(copy);
  Stager stager(copy);
  // The further parameter differs from item to item too. A loop that is not staged would lose more
  // by the smaller cache than the others gain.
  if (!all_of(innermostHeaders(copy),
              [&](BasicBlock *each) { return stager.plan(*each, rank + 1, isBuffer); }))
    return {};
  stager.rewrite();
  optimiser.run(&copy, "mem2reg,instsimplify,adce,simplifycfg,early-cse");
  // A sweep leaves the registers to its arithmetic.
  batchLoads(copy, {.registers = 64, .rounds = stager.onlySweeps ? 4U : 16U});
  forgetAliasing(copy);
  return {&copy, stager.stageBytes};
}

} // namespace gpuc::codegen
