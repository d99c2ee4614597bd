#include "codegen/teams/barriers.h"

#include "codegen/ir/accesses.h"
#include "codegen/ir/printing.h"
#include "solver/solver.h"

#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using Role = abi::Access::Role;

enum class Conflict : std::uint8_t { None, IfOverlapping, Certain };

struct Step {
  Instruction *place = nullptr;
  /// Null between phases.
  const abi::Phase *phase = nullptr;
  std::vector<const Reach *> reaches = {};
  bool isSingle = false;
  /// The other threads' read of a single's result, which comes after a barrier of its own.
  bool isBroadcast = false;
  bool prints = false;
  /// Whether it has a fence, or an atomic access that orders others.
  bool orders = false;
};

bool prints(const Instruction &instruction) {
  const auto *call = dyn_cast<CallBase>(&instruction);
  return call && recognisePrint(*call);
}

bool commute(const Instruction &a, const Instruction &b) {
  const auto isBlindAddition = [](const Instruction &instruction) {
    const auto *update = dyn_cast<AtomicRMWInst>(&instruction);
    return update && update->use_empty() && update->getOperation() == AtomicRMWInst::Add;
  };
  return isBlindAddition(a) && isBlindAddition(b) && a.getType() == b.getType();
}

class Planner {
public:
  Planner(const KernelIr &planned, const Footprint &taken)
      : kernel(planned), team(planned.team), footprint(taken), draft(taken.draft()),
        space(planned.kernel.rank, {0, 1}), inputs(draft.terms.size()),
        solver(draft, {space, inputs}), blocks(planned.item), loops(DominatorTree(*planned.item)) {}

  BarrierPlan run() {
    findSteps();
    for (const Conflict least : {Conflict::Certain, Conflict::IfOverlapping})
      while (const std::optional<std::size_t> step = firstUnordered(least))
        addBarrier(*step, least);
    return std::move(plan);
  }

private:
  void absorb(Step &step, const Instruction &instruction) {
    append_range(step.reaches, reachesOf.lookup(&instruction));
    step.prints |= prints(instruction);
    step.orders |= ordersOthers(instruction);
  }

  void findSteps() {
    for (const Reach &reach : footprint.reaches)
      if (reach.formula.role != Role::Subscript)
        reachesOf[reach.access.instruction].push_back(&reach);
    DenseMap<const Team::Phase *, std::size_t> numbers;
    for (const auto &[phase, terms] : zip(team.phases, footprint.phases))
      numbers[&phase] = add({phase.start, &terms});

    for (Instruction *instruction : kernel.instructions()) {
      if (instruction->getFunction() != kernel.item)
        continue;
      const Team::Phase *phase = team.phaseOf(*instruction);
      if (!phase) {
        addTeamStep(*instruction);
        continue;
      }
      absorb(steps[numbers[phase]], *instruction);
      if (const auto *call = dyn_cast<CallBase>(instruction);
          call && kernel.functions.contains(call->getCalledFunction()))
        for (const Instruction *other : kernel.instructions())
          if (other->getFunction() != kernel.item)
            absorb(steps[numbers[phase]], *other);
    }
  }

  void addTeamStep(Instruction &instruction) {
    Step step{&instruction};
    absorb(step, instruction);
    if (step.reaches.empty() && !step.prints && !step.orders)
      return;
    // Threads that each read what other teams change could go different ways.
    step.isSingle =
        step.prints || any_of(step.reaches, [&](const Reach *reach) {
          return reach->access.writes || instruction.isAtomic() || instruction.isVolatile();
        });
    if (step.isSingle)
      plan.singles.push_back(&instruction);
    const bool broadcasts = step.isSingle && !instruction.use_empty();
    add(std::move(step));
    if (broadcasts)
      add({.place = &instruction, .isBroadcast = true});
  }

  std::size_t add(Step step) {
    stepsAt[step.place].push_back(steps.size());
    steps.push_back(std::move(step));
    return steps.size() - 1;
  }

  /// Whether the accesses can meet only within one item, whatever the launch and the team.
  bool staysWithItem(const Step &a, const Reach &first, const Step &b, const Reach &second) {
    const auto isKnown = [&](TermId term) {
      const Terms::Traits &traits = footprint.terms.traitsOf(term);
      return !traits.hasItem && !traits.hasInput && !traits.hasData;
    };
    return a.phase && b.phase &&
           all_of(std::array{first.formula.offset, first.formula.bytes, second.formula.offset,
                             second.formula.bytes},
                  isKnown) &&
           !solver.mayMeet(first.formula, *a.phase, second.formula, *b.phase);
  }

  Conflict findConflict(const Step &earlier, const Step &later) {
    if (earlier.isBroadcast)
      return earlier.place == later.place && later.isSingle ? Conflict::Certain : Conflict::None;
    if (later.isBroadcast || (earlier.isSingle && later.isSingle))
      return Conflict::None;
    const auto isFelt = [](const Step &step) { return step.orders || !step.reaches.empty(); };
    if ((earlier.prints && later.prints) ||
        ((earlier.orders || later.orders) && isFelt(earlier) && isFelt(later)))
      return Conflict::Certain;
    Conflict conflict = Conflict::None;
    for (const Reach *a : earlier.reaches) {
      for (const Reach *b : later.reaches) {
        if (!a->access.writes && !b->access.writes)
          continue;
        if (a->formula.object != b->formula.object) {
          if (a->formula.role != Role::Scratch && b->formula.role != Role::Scratch)
            conflict = Conflict::IfOverlapping;
        } else if (!commute(*a->access.instruction, *b->access.instruction) &&
                   !staysWithItem(earlier, *a, later, *b)) {
          return Conflict::Certain;
        }
      }
    }
    return conflict;
  }

  Conflict conflictOf(std::size_t earlier, std::size_t later) {
    const auto [entry, isNew] = conflicts.try_emplace({earlier, later});
    if (isNew)
      entry->second = findConflict(steps[earlier], steps[later]);
    return entry->second;
  }

  /// Follows, until nothing changes, which steps may have run since the last barrier.
  std::optional<std::size_t> firstUnordered(Conflict least) {
    DenseMap<const BasicBlock *, BitVector> atEnd;
    for (bool changed = true; std::exchange(changed, false);) {
      for (const BasicBlock *block : blocks) {
        BitVector pending(steps.size());
        for (const BasicBlock *from : predecessors(block))
          pending |= atEnd[from];
        for (const Instruction &instruction : *block) {
          if (barriers.contains(&instruction))
            pending.reset();
          for (const std::size_t step : stepsAt.lookup(&instruction)) {
            if (any_of(pending.set_bits(),
                       [&](std::size_t other) { return conflictOf(other, step) >= least; }))
              return step;
            if (steps[step].isBroadcast)
              pending.reset();
            pending.set(step);
          }
        }
        changed |= std::exchange(atEnd[block], pending) != pending;
      }
    }
    return std::nullopt;
  }

  /// It goes outside the loops in which nothing conflicts with the step.
  void addBarrier(std::size_t step, Conflict least) {
    Instruction *place = steps[step].place;
    for (const Loop *loop = loops.getLoopFor(place->getParent());
         loop && loop->getLoopPredecessor() &&
         none_of(seq(steps.size()),
                 [&](std::size_t other) {
                   return loop->contains(steps[other].place) && conflictOf(other, step) >= least;
                 });
         loop = loop->getParentLoop())
      place = loop->getLoopPredecessor()->getTerminator();
    barriers.insert(place);
    plan.barriers.push_back({place, least == Conflict::IfOverlapping});
  }

  const KernelIr &kernel;
  const Team &team;
  const Footprint &footprint;
  abi::Footprint draft;
  /// No question depends on these two.
  std::vector<abi::Axis> space;
  std::vector<std::int64_t> inputs;
  solver::Solver solver;
  ReversePostOrderTraversal<const Function *> blocks;
  LoopInfo loops;
  DenseMap<const Instruction *, SmallVector<const Reach *, 1>> reachesOf;
  std::vector<Step> steps;
  DenseMap<const Instruction *, SmallVector<std::size_t, 2>> stepsAt;
  std::map<std::pair<std::size_t, std::size_t>, Conflict> conflicts;
  SmallPtrSet<const Instruction *, 16> barriers;
  BarrierPlan plan;
};

} // namespace

BarrierPlan planBarriers(const KernelIr &kernel, const Footprint &footprint) {
  return Planner(kernel, footprint).run();
}

} // namespace gpuc::codegen
