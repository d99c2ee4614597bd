#include "codegen/teams/locals.h"

#include "codegen/ir/accesses.h"
#include "codegen/teams/find_team.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

class LocalChecker {
public:
  LocalChecker(KernelIr &checked, const PointsTo &analysis)
      : kernel(checked), pointsTo(analysis), team(checked.team) {}

  void run() {
    findOwners();
    for (Instruction *instruction : kernel.instructions()) {
      const bool isInRoot = instruction->getFunction() == kernel.item;
      const auto *call = dyn_cast<CallBase>(instruction);
      if (isInRoot && !team.phaseOf(*instruction) && call &&
          kernel.functions.contains(call->getCalledFunction()))
        kernel.refuse(*call, "a team cannot call a recursive function between its phases; call it "
                             "in a phase");
      if (isInRoot && !team.phaseOf(*instruction))
        checkBetweenPhases(*instruction);
      else
        for (const Access &access : accessesOf(*instruction))
          checkInPhase(access, isInRoot);
    }
  }

private:
  /// A local is the team's if its life starts between phases. Without a mark of that, any use
  /// there or in two phases shows it.
  void findOwners() {
    for (const Instruction &instruction : kernel.item->getEntryBlock()) {
      if (!isa<AllocaInst>(instruction) || team.ownValues.contains(&instruction))
        continue;
      SmallPtrSet<const Team::Phase *, 2> starts;
      for (const User *user : instruction.users())
        if (const auto *mark = dyn_cast<IntrinsicInst>(user);
            mark && mark->getIntrinsicID() == Intrinsic::lifetime_start)
          starts.insert(team.phaseOf(*mark));
      const AreaId area = pointsTo.of(&instruction).front().area;
      if (starts.empty() ? isUsedWidely(area) : starts.contains(nullptr))
        teamLocals[area] = &instruction;
    }
  }

  bool isUsedWidely(AreaId area) {
    SmallPtrSet<const Team::Phase *, 2> users;
    for (Instruction &instruction : instructions(*kernel.item))
      for (const Access &access : accessesOf(instruction))
        if (any_of(pointsTo.of(*access.pointer),
                   [&](const Pointee &pointee) { return pointee.area == area; }))
          users.insert(team.phaseOf(instruction));
    return users.size() > 1 || users.contains(nullptr);
  }

  void checkInPhase(const Access &access, bool isInRoot) {
    for (const Pointee &pointee : pointsTo.of(*access.pointer)) {
      if (const Instruction *local = teamLocals.lookup(pointee.area); local && access.writes)
        refuseTeamVariable(kernel, *access.instruction, *local);
      if (!isInRoot && pointsTo.areas[pointee.area].kind == Area::Kind::Scratch)
        kernel.refuse(*access.instruction, "a recursive function cannot use scratch; copy the "
                                           "elements to a local array, and pass that");
    }
  }

  /// One thread writes what is shared, and every thread its locals.
  void checkBetweenPhases(Instruction &instruction) {
    bool writesLocal = false;
    bool needsOneThread = false;
    for (const Access &access : accessesOf(instruction)) {
      for (const Pointee &pointee : pointsTo.of(*access.pointer)) {
        const bool isShared = pointsTo.areas[pointee.area].isChecked();
        writesLocal |= access.writes && !isShared;
        needsOneThread |=
            isShared && (access.writes || instruction.isAtomic() || instruction.isVolatile());
      }
    }
    if (writesLocal && needsOneThread)
      kernel.refuse(instruction, "between phases, one write cannot go both to a local and to a "
                                 "buffer or scratch; use separate pointers for the two");
  }

  KernelIr &kernel;
  const PointsTo &pointsTo;
  const Team &team;
  DenseMap<AreaId, const Instruction *> teamLocals;
};

} // namespace

void checkTeamLocals(KernelIr &kernel, const PointsTo &pointsTo) {
  LocalChecker(kernel, pointsTo).run();
}

} // namespace gpuc::codegen
