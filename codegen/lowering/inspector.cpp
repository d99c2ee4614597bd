#include "codegen/lowering/inspector.h"

#include "abi/kernel_abi.h"
#include "abi/names.h"
#include "codegen/ir/calls.h"
#include "codegen/lowering/entry.h"
#include "codegen/lowering/slice.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using abi::Inspected;

/// The item returns at a call of this whose argument is true.
constexpr StringLiteral quitMarker = "gpuc.quit";
constexpr unsigned firstIndex = 2;

class InspectorBuilder {
public:
  InspectorBuilder(const KernelIr &inspected, const PointsTo &analysis, Slots &parameters,
                   const Probes &wanted)
      : kernel(inspected), pointsTo(analysis), slots(parameters), probes(wanted),
        item(*CloneFunction(inspected.item, copies)) {}

  /// Returns false, and leaves no function, if the slice cannot run by itself.
  bool build(ArrayRef<Check> checks, const Doubts &doubts) {
    addProbes(checks);
    takeOutFailures();
    for (const auto &[original, areas] : probes.uses)
      if (auto *copy = dyn_cast_or_null<Instruction>(copies.lookup(original)))
        noteUses(*copy, areas);
    dominators.recalculate(item);
    loops.analyze(dominators);
    Slice slice(item);
    slice.add(shared, admitting(Limit::None));
    if (!all_of(doubts.areas, [&](AreaId area) { return inspect(slice, area, Inspected::Always); }))
      return item.eraseFromParent(), false;
    addSafeguards(slice);
    for (const auto &[quit, check] : zip(quits, checks))
      if (const bool isGather = doubts.gathers.contains(check.access.pointer);
          (doubts.areUsual || isGather) && quit.access && quit.marker &&
          slice.add(cast<Instruction>(quit.marker),
                    admitting(isGather ? Limit::NoFloatingPoint : Limit::NoData)))
        verified.insert(check.access.pointer);
    addSafeguards(slice);
    noteDependences(slice, Inspected::Always);
    for (const AreaId area : doubts.ifShared)
      inspect(slice, area, Inspected::IfShared);
    addSafeguards(slice);
    noteDependences(slice, Inspected::IfShared);
    // Without probes, index data counts as read by all items, so that none may write it under
    // another name.
    for (const AreaId area : doubts.ifShared)
      if (inspector.indexData.contains(area) && !slots.placements[area].isWritten())
        inspector.inspected.erase(area);
    if (inspector.inspected.empty() && verified.empty())
      return item.eraseFromParent(), false;
    slice.cutOut();
    lowerQuits();
    return true;
  }

  Inspector inspector;
  /// The inspector checks the bounds of these accesses.
  SmallPtrSet<const Use *, 16> verified;
  std::string obstacle;

private:
  /// What a safeguard may bring into the slice. Floating-point values tend to change at every
  /// launch.
  enum class Limit : std::uint8_t { None, NoFloatingPoint, NoData };

  struct Quit {
    WeakVH marker;
    /// It protects this access, or else whatever follows it.
    WeakVH access = nullptr;
  };

  static CallInst *createQuit(IRBuilderBase &builder, Value *condition) {
    return callByName(builder, quitMarker, builder.getVoidTy(), condition);
  }

  Value *copyOf(Value *value) {
    return isa<Constant>(value) ? value : static_cast<Value *>(copies.lookup(value));
  }

  bool inspect(Slice &slice, AreaId area, Inspected when) {
    SmallVector<Instruction *> own;
    for (Value *each : required[area])
      if (each)
        own.push_back(cast<Instruction>(each));
    return !probes.obstacles.contains(area) && slice.add(own, admitting(Limit::None)) &&
           inspector.inspected.emplace(area, when).second;
  }

  void addProbes(ArrayRef<Check> checks) {
    for (const Check &check : checks) {
      // A reduction's operator keeps its own checks.
      if (check.access.instruction->getFunction() != kernel.item) {
        quits.emplace_back();
        continue;
      }
      IRBuilder<> builder(cast<Instruction>(copyOf(check.access.instruction)));
      CallInst *marker = createQuit(builder, copyOf(check.fails));
      quits.push_back({marker, check.access.pointer ? &*builder.GetInsertPoint() : nullptr});
      if (check.access.pointer)
        checkOf[check.access.pointer] = marker;
    }
    Value *cell = slots.load(*kernel.item, SlotKind::Address, {.kind = abi::Slot::Kind::Inspection},
                             Slots::Need::Fallback);
    IRBuilder<> builder(&item.getEntryBlock(), item.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    shared = builder.CreateLoad(
        builder.getPtrTy(), builder.CreateConstInBoundsGEP1_32(builder.getInt64Ty(), item.getArg(0),
                                                               *slots.cellOf(cell)));
    SmallVector<Value *> arguments{shared, builder.getInt32(kernel.kernel.rank)};
    for (unsigned d = 0; d < 4; ++d)
      arguments.push_back(item.getArg(firstIndex + d));
    if (DISubprogram *scope = item.getSubprogram())
      builder.SetCurrentDebugLocation(
          DILocation::get(scope->getContext(), scope->getLine(), 0, scope));
    Value *number = callByName(builder, "__gpuc_inspected_item", builder.getInt32Ty(), arguments);
    const DebugLoc start = builder.getCurrentDebugLocation();
    for (const Probe &probe : probes.list) {
      auto &copy = *cast<Instruction>(copyOf(probe.access.instruction));
      Access access = probe.access;
      access.instruction = &copy;
      builder.SetInsertPoint(&copy);
      if (!copy.getDebugLoc())
        builder.SetCurrentDebugLocation(start);
      Value *address = builder.CreatePtrToInt(copy.getOperand(probe.access.pointer->getOperandNo()),
                                              builder.getInt64Ty());
      required[probe.area].emplace_back(
          callByName(builder, "__gpuc_inspect", builder.getVoidTy(),
                     {shared, copyOf(probe.shadow), address, lengthOf(builder, access),
                      builder.getInt64(probes.granuleBytes), number, builder.getInt32(probe.number),
                      builder.getInt32(probe.deed)}));
      if (Value *check = checkOf.lookup(probe.access.pointer))
        required[probe.area].emplace_back(check);
    }
  }

  /// Leaves one return, to which every block leads. A failure that may be the only way out of a
  /// loop stays as a safeguard.
  void takeOutFailures() {
    BasicBlock *exit = BasicBlock::Create(item.getContext(), "", &item);
    for (BasicBlock &block : item)
      if (isa_and_nonnull<ReturnInst>(block.getTerminator()))
        ReplaceInstWithInst(block.getTerminator(), BranchInst::Create(exit));
    ReturnInst::Create(item.getContext(), exit);
    df_iterator_default_set<BasicBlock *> returning;
    for ([[maybe_unused]] const BasicBlock *block : inverse_depth_first_ext(exit, returning))
      continue;
    for (BasicBlock &block : item) {
      const auto fails = [&](BasicBlock *next) { return !returning.contains(next); };
      auto *branch = dyn_cast<BranchInst>(block.getTerminator());
      if (fails(&block) || !branch || none_of(branch->successors(), fails))
        continue;
      const unsigned failing = fails(branch->getSuccessor(0)) ? 0 : 1;
      IRBuilder<> builder(branch);
      exits.emplace_back(createQuit(builder, failing == 0
                                                 ? branch->getCondition()
                                                 : builder.CreateNot(branch->getCondition())));
      branch->getSuccessor(failing)->removePredecessor(&block, true);
      ReplaceInstWithInst(branch, BranchInst::Create(branch->getSuccessor(1 - failing)));
    }
    for (BasicBlock &block : item)
      if (!returning.contains(&block)) {
        changeToUnreachable(&*block.getFirstNonPHIIt(), true);
        ReplaceInstWithInst(block.getTerminator(), BranchInst::Create(exit));
      }
    EliminateUnreachableBlocks(item, nullptr, true);
  }

  void noteUses(Instruction &instruction, ArrayRef<AreaUse> areas) {
    for (const AreaUse &use : areas) {
      if (use.reads)
        reads[&instruction].push_back(use.area);
      if (use.writes)
        writers[use.area].push_back(&instruction);
    }
    const auto isLocal = [&](const AreaUse &use) {
      return pointsTo.areas[use.area].kind == Area::Kind::Local;
    };
    if (any_of(areas, [&](const AreaUse &use) { return use.writes && !isLocal(use); }))
      effects.insert(&instruction);
  }

  bool admit(Instruction &instruction, SmallVectorImpl<Instruction *> &writes, Limit limit) {
    const auto refuse = [&](const std::string &why) {
      obstacle = "its index or its condition depends on " + why + " at " +
                 kernel.locate(instruction).fileAndLine();
      return false;
    };
    if (limit != Limit::None && instruction.getType()->isFloatingPointTy())
      return false;
    if (effects.contains(&instruction) || instruction.isAtomic() ||
        calleeName(instruction).starts_with(abi::names::lanePrefix))
      return refuse("an atomic or shared access");
    for (const AreaId area : reads.lookup(&instruction)) {
      const SmallVector<Instruction *> &own = writers[area];
      if (pointsTo.areas[area].kind == Area::Kind::Local)
        append_range(writes, own);
      else if (limit == Limit::NoData && pointsTo.areas[area].isHost())
        return false;
      else if (any_of(own, [&](const Instruction *write) {
                 return isPotentiallyReachable(write, &instruction, nullptr, &dominators, &loops);
               }))
        return refuse("what the item itself may have written, and reads");
    }
    return true;
  }

  std::function<bool(Instruction &, SmallVectorImpl<Instruction *> &)> admitting(Limit limit) {
    return [this, limit](Instruction &instruction, SmallVectorImpl<Instruction *> &writes) {
      return admit(instruction, writes, limit);
    };
  }

  /// A check that protects a part of the slice depends on no other data than the slice has.
  void addSafeguards(Slice &slice) {
    for (std::size_t known = 0; std::exchange(known, slice.all().size()) != slice.all().size();) {

      for (const Quit &quit : quits)
        if (quit.marker && (!quit.access || slice.contains(quit.access)))
          slice.add(cast<Instruction>(quit.marker),
                    admitting(quit.access ? Limit::None : Limit::NoData));
      SmallPtrSet<const Loop *, 8> running;
      for (const Instruction *member : slice.all())
        if (member->isTerminator())
          running.insert(loops.getLoopFor(member->getParent()));
      for (Value *exit : exits) {
        auto *marker = cast_or_null<Instruction>(exit);
        const Loop *loop = marker ? loops.getLoopFor(marker->getParent()) : nullptr;
        // The launch's proof of a bound may rest on such a test.
        if (marker && !slice.add(marker, admitting(Limit::NoData)) && loop &&
            running.contains(loop))
          slice.add(marker, admitting(Limit::NoFloatingPoint));
      }
    }
  }

  void noteDependences(const Slice &slice, Inspected when) {
    inspector.item = &item;
    inspector.granuleBytes = probes.granuleBytes;
    for (Instruction *member : slice.all()) {
      for (const AreaId area : reads.lookup(member))
        if (pointsTo.areas[area].isHost())
          inspector.indexData.emplace(area, when);
      std::int64_t offset = 0;
      if (!isa<LoadInst>(member) ||
          GetPointerBaseWithConstantOffset(member->getOperand(0), offset,
                                           member->getDataLayout()) != item.getArg(0))
        continue;
      const auto number = static_cast<std::uint32_t>(offset / 8);
      slots.keep(number);
      if (const Cell &cell = slots.cells[number];
          cell.slot.kind == abi::Slot::Kind::Value || cell.kind == SlotKind::Block)
        inspector.values.insert(number);
    }
  }

  void lowerQuits() {
    gatherVariables(item);
    for (Instruction *instruction : to_vector(make_pointer_range(instructions(item)))) {
      // The kernel's tests have kept these from overflowing, and the slice may lack them.
      instruction->dropPoisonGeneratingAnnotations();
      if (calleeName(*instruction) != quitMarker)
        continue;
      Instruction *end = SplitBlockAndInsertIfThen(instruction->getOperand(0), instruction, true);
      IRBuilder<> builder(end);
      builder.CreateStore(builder.getInt64(1),
                          builder.CreateConstInBoundsGEP1_64(
                              builder.getInt8Ty(), shared, offsetof(abi::Inspection, isCutShort)));
      ReplaceInstWithInst(end, ReturnInst::Create(item.getContext()));
      instruction->eraseFromParent();
    }
    item.setAttributes(item.getAttributes().removeParamAttributes(item.getContext(), 1));
    item.removeFnAttr(Attribute::Memory);
    item.addFnAttr(Attribute::AlwaysInline);
  }

  const KernelIr &kernel;
  const PointsTo &pointsTo;
  Slots &slots;
  const Probes &probes;
  ValueToValueMapTy copies;
  Function &item;
  /// This is the address of the `abi::Inspection`.
  Instruction *shared = nullptr;
  DominatorTree dominators;
  LoopInfo loops;

  /// These are each area's probes, and their bounds checks.
  std::map<AreaId, std::vector<WeakVH>> required;
  DenseMap<const Use *, Value *> checkOf;
  std::vector<Quit> quits;
  /// These stand for the kernel's own failures, such as an `assert`.
  std::vector<WeakVH> exits;
  DenseMap<const Instruction *, SmallVector<AreaId, 1>> reads;
  std::map<AreaId, SmallVector<Instruction *>> writers;
  SmallPtrSet<const Instruction *, 16> effects;
};

} // namespace

Inspector buildInspector(KernelIr &kernel, const PointsTo &pointsTo, Slots &slots,
                         Footprint &footprint, const Doubts &doubts, const Probes &probes,
                         std::vector<Check> &checks) {
  std::string obstacle;
  for (const AreaId area : doubts.areas)
    if (const auto found = probes.obstacles.find(area); found != probes.obstacles.end())
      obstacle = found->second;
  if (obstacle.empty() && probes.granuleBytes != 0) {
    InspectorBuilder builder(kernel, pointsTo, slots, probes);
    if (builder.build(checks, doubts)) {
      for (Reach &reach : footprint.reaches)
        reach.formula.isVerified = builder.verified.contains(reach.access.pointer);
      for (Check &check : checks)
        check.isFallback |= builder.verified.contains(check.access.pointer);
      return builder.inspector;
    }
    obstacle = builder.obstacle;
  }
  for (abi::Diagnostic error : doubts.errors) {
    if (kernel.isOffered && error.cause != abi::Diagnostic::Cause::Race)
      continue;
    error.notes.push_back(
        {error.location, "the launch cannot verify it either, since " + obstacle});
    kernel.errors.push_back(std::move(error));
  }
  return {};
}

void enterInspector(const KernelIr &kernel, const Slots &slots, const Inspector &inspector,
                    abi::Descriptor &descriptor) {
  if (!inspector.item)
    return;
  descriptor.granuleBytes = inspector.granuleBytes;
  for (const auto &[area, when] : inspector.inspected)
    descriptor.objects[slots.objectOf(area)].inspected = when;
  for (const auto &[area, when] : inspector.indexData)
    if (slots.placements[area].kind == Placement::Kind::Buffer)
      descriptor.objects[slots.objectOf(area)].asIndexData = when;
  for (const std::uint32_t cell : inspector.values) {
    const abi::Slot &slot = slots.cells[cell].slot;
    for (std::uint64_t done = 0, bytes = 0; done < slot.bytes; done += bytes) {
      bytes = bit_floor(std::min<std::uint64_t>(8, slot.bytes - done));
      descriptor.indexValues.push_back(
          {static_cast<std::uint32_t>(slot.position + done), static_cast<std::uint32_t>(bytes)});
    }
  }
  generateEntry(kernel, slots, descriptor,
                {.item = inspector.item,
                 .loop = kernel.target.isGpu ? "__gpuc_loop_" + std::to_string(descriptor.rank)
                                             : "__gpuc_loop"},
                abi::Variant::Inspector);
}

} // namespace gpuc::codegen
