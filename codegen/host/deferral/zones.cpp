#include "codegen/host/deferral/zones.h"

#include "codegen/host/deferral/invisible.h"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/CallGraph.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>

namespace gpuc::codegen::deferral {
namespace {

using namespace llvm;

/// A function without launches is not worth a twin beyond this, with all that it calls.
constexpr std::uint64_t mostInstructions = 4000;

struct Step {
  Instruction *instruction;
  Effect effect;
};

/// The two data flows over a function: forwards from launches, and backwards from them.
class Flow {
public:
  Flow(Function &host, const Summaries &known) : function(host), summaries(known) {
    for (BasicBlock &block : function) {
      std::vector<Step> &own = steps[&block];
      for (Instruction &instruction : block) {
        Effect effect = effectOf(instruction);
        if (effect.kind != Effect::Kind::Known || !effect.accesses.empty() ||
            (isa<CallBase>(instruction) && !cast<CallBase>(instruction).getIntrinsicID()))
          own.push_back({&instruction, std::move(effect)});
      }
    }
  }

  [[nodiscard]] ArrayRef<Step> stepsOf(const BasicBlock &block) const {
    return steps.find(&block)->second;
  }

  /// An edge to a landing pad never carries deferred data.
  static auto normalSuccessors(BasicBlock &block) {
    return make_filter_range(successors(&block), [](BasicBlock *next) { return !next->isEHPad(); });
  }

  /// Finds the points that lead to a launch or, if `isEndWanted`, to the function's end.
  void findWanted(bool isEndWanted) {
    wanted.clear();
    wantsEnd = isEndWanted;
    SmallVector<BasicBlock *> work(make_pointer_range(function));
    while (!work.empty()) {
      BasicBlock *block = work.pop_back_val();
      if (!wanted.contains(block) && wantedWithin(*block).front()) {
        wanted.insert(block);
        append_range(work, predecessors(block));
      }
    }
  }

  [[nodiscard]] bool isWanted(const BasicBlock &block) const { return wanted.contains(&block); }

  /// For the point before each step, and for the block's end.
  SmallVector<bool> wantedWithin(BasicBlock &block) const {
    const ArrayRef<Step> own = stepsOf(block);
    SmallVector<bool> points(own.size() + 1);
    points.back() =
        (wantsEnd && isa<ReturnInst>(block.getTerminator())) ||
        any_of(normalSuccessors(block), [&](BasicBlock *next) { return isWanted(*next); });
    for (std::size_t k = own.size(); k-- > 0;) {
      const Summary summary = summaries.of(own[k].effect);
      points[k] = summary.takes || (summary.crosses && points[k + 1]);
    }
    return points;
  }

  /// Finds the wanted points that a launch leads to or, if `isStartDeferred`, the function's start.
  void findDeferred(bool isStartDeferred) {
    deferred.clear();
    if (isStartDeferred && isWanted(function.getEntryBlock()))
      deferred.insert(&function.getEntryBlock());
    SmallVector<BasicBlock *> work(make_pointer_range(function));
    while (!work.empty()) {
      BasicBlock *block = work.pop_back_val();
      if (deferredWithin(*block).back())
        for (BasicBlock *next : normalSuccessors(*block))
          if (isWanted(*next) && deferred.insert(next).second)
            work.push_back(next);
    }
  }

  SmallVector<bool> deferredWithin(BasicBlock &block) const {
    SmallVector<bool> points = wantedWithin(block);
    points.front() = deferred.contains(&block);
    for (const auto &[k, step] : enumerate(stepsOf(block))) {
      const Summary summary = summaries.of(step.effect);
      points[k + 1] &= summary.leaves || (points[k] && summary.crosses);
    }
    return points;
  }

  Summary summarise() {
    Summary summary;
    for (BasicBlock &block : function)
      for (const Step &step : stepsOf(block))
        summary.launches |= summaries.of(step.effect).launches;
    const auto reachesEnd = [&](bool isStartDeferred) {
      findDeferred(isStartDeferred);
      return any_of(function, [&](BasicBlock &block) {
        return isa<ReturnInst>(block.getTerminator()) && deferredWithin(block).back();
      });
    };
    if (summary.launches) {
      findWanted(false);
      summary.takes = isWanted(function.getEntryBlock());
    }
    findWanted(true);
    summary.onlyLaunches = summary.launches && onlyLaunches(function, [&](Instruction &each) {
                             return summaries.isQuietLaunch(effectOf(each));
                           });
    summary.leaves = summary.launches && reachesEnd(false);
    // With `leaves`, this may be true without such a way. That only makes a zone larger.
    summary.crosses = isWanted(function.getEntryBlock()) && reachesEnd(true);
    return summary;
  }

private:
  Function &function;
  const Summaries &summaries;
  DenseMap<const BasicBlock *, std::vector<Step>> steps;
  DenseSet<const BasicBlock *> wanted, deferred;
  bool wantsEnd = false;
};

/// A coroutine that is not yet split, as under `-flto=thin`, still hides where it suspends.
bool canChange(const Function &function) {
  return !function.isDeclaration() && !function.isPresplitCoroutine() && !function.hasOptNone() &&
         !function.hasFnAttribute(Attribute::Naked);
}

bool canHaveTwin(const Function &function) {
  return !function.isVarArg() && !function.isInterposable() && all_of(function, canDuplicate);
}

} // namespace

bool canDuplicate(const BasicBlock &block) {
  return !block.hasAddressTaken() && none_of(block, [](const Instruction &instruction) {
    const auto *call = dyn_cast<CallBase>(&instruction);
    const auto *assembly = call ? dyn_cast<InlineAsm>(call->getCalledOperand()) : nullptr;
    return (call && call->cannotDuplicate()) || (assembly && !assembly->getAsmString().empty());
  });
}

Summaries::Summaries(Module &module) {
  CallGraph graph(module);
  for (auto component = scc_begin(&graph); !component.isAtEnd(); ++component) {
    SmallVector<Function *> cycle;
    for (const CallGraphNode *node : *component)
      if (node->getFunction() && canChange(*node->getFunction()))
        cycle.push_back(node->getFunction());
    summarise(cycle, component.hasCycle());
  }
}

void Summaries::summarise(ArrayRef<Function *> cycle, bool isRecursive) {
  std::vector<Flow> flows;
  std::uint64_t size = 0;
  SmallPtrSet<const Function *, 8> callees;
  for (Function *function : cycle) {
    const Flow &flow = flows.emplace_back(*function, *this);
    size += function->getInstructionCount();
    for (const BasicBlock &block : *function)
      for (const Step &step : flow.stepsOf(block))
        if (step.effect.callee && callees.insert(step.effect.callee).second)
          size += sizes.lookup(step.effect.callee);
  }

  SmallVector<Summary> found(cycle.size());
  for (bool hasGrown = true; hasGrown;) {
    hasGrown = false;
    for (auto [function, flow, summary] : zip(cycle, flows, found)) {
      const Summary before = std::exchange(summary, flow.summarise());
      if (canHaveTwin(*function))
        summaries[function] = summary;
      hasGrown |= isRecursive && summary != before;
    }
  }
  for (const auto [function, summary] : zip(cycle, found)) {
    if (summary.launches)
      launchers.push_back(function);
    else if (size > mostInstructions)
      summaries.erase(function);
    else if (of(*function).crosses)
      sizes[function] = size;
  }
}

Summary Summaries::of(const Function &function) const { return summaries.lookup(&function); }

Summary Summaries::of(const Effect &effect) const {
  switch (effect.kind) {
  case Effect::Kind::Known:
    return {.crosses = true};
  case Effect::Kind::Launch:
    return {.takes = true, .leaves = true, .launches = true};
  case Effect::Kind::Call:
    return of(*effect.callee);
  case Effect::Kind::Barrier:
    break;
  }
  return {};
}

Zone::Zone(Function &function, Role role, const Summaries &summaries) {
  Flow flow(function, summaries);
  flow.findWanted(role == Role::Twin);
  flow.findDeferred(role == Role::Twin);
  for (BasicBlock &block : function) {
    const SmallVector<bool> isInside = flow.deferredWithin(block);
    if (isInside.front())
      entered.insert(&block);
    for (const auto &[k, step] : enumerate(flow.stepsOf(block))) {
      const Summary summary = summaries.of(step.effect);
      if (summary.launches)
        launches.insert(step.instruction);
      if (isInside[k] || isInside[k + 1])
        members.push_back({step.instruction, step.effect, isInside[k], isInside[k + 1],
                           !isInside[k + 1] && (summary.leaves || summary.crosses)});
    }
    if (isInside.back())
      for (BasicBlock *next : Flow::normalSuccessors(block))
        if (!flow.isWanted(*next) && !is_contained(exits[next], &block))
          exits[next].push_back(&block);
  }
}

} // namespace gpuc::codegen::deferral
