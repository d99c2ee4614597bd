#include "codegen/host/deferral/loop_reports.h"

#include "abi/names.h"
#include "bundler/bundle.h"
#include "codegen/host/deferral/sweeps.h"
#include "codegen/host/deferral/zones.h"
#include "codegen/host/records.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Dominators.h>

namespace gpuc::codegen::deferral {
namespace {

using namespace llvm;

/// Without the parameters, which are long in the standard library.
std::string nameOf(const Function &function) {
  ItaniumPartialDemangler demangler;
  std::string name = function.getName().str();
  if (demangler.partialDemangle(name.c_str()) || !demangler.isFunction())
    return name;
  const std::unique_ptr<char, decltype(&std::free)> text(
      demangler.getFunctionName(nullptr, nullptr), std::free);
  return StringRef(text.get()).starts_with("__") ? StringRef(text.get()).split('<').first.str()
                                                 : text.get();
}

bool initialisesLocale(const Instruction &instruction) {
  const auto *call = dyn_cast<CallBase>(&instruction);
  return call && call->getCalledOperand()->getName() == "_ZNKSt5ctypeIcE13_M_widen_initEv";
}

/// `std::endl` has a path for a locale's first use, which the runtime's precaution forestalls.
bool isNeverReached(const BasicBlock &block) {
  const BasicBlock *previous = block.getSinglePredecessor();
  return any_of(block, initialisesLocale) ||
         (previous && initialisesLocale(*previous->getTerminator()));
}

/// The blocks that run without an exception, which has brought everything back already.
DenseSet<const BasicBlock *> ordinaryBlocks(const Function &function) {
  DenseSet<const BasicBlock *> found;
  SmallVector<const BasicBlock *> work{&function.getEntryBlock()};
  while (!work.empty())
    if (const BasicBlock *block = work.pop_back_val();
        !block->isEHPad() && found.insert(block).second)
      append_range(work, successors(block));
  return found;
}

/// Those of the module's own bundle, which is embedded before this pass.
std::vector<abi::Descriptor> descriptorsIn(const Module &module) {
  const GlobalVariable *record = module.getNamedGlobal(RecordNames::withinFile().bundle);
  if (!record || !record->hasInitializer())
    return {};
  const auto *bytes = cast<GlobalVariable>(record->getInitializer()->getAggregateElement(0U));
  std::string_view bundle = cast<ConstantDataArray>(bytes->getInitializer())->getRawDataValues();
  std::string problem;
  std::optional<bundler::Manifest> manifest = bundler::readBundle(bundle, problem);
  return manifest ? std::move(manifest->targets.front()) : std::vector<abi::Descriptor>();
}

/// Gathers the launches and barriers of a loop's blocks, and of the functions that they call.
class Survey {
public:
  Survey(const Summaries &known, const SourceLines &source, ArrayRef<abi::Descriptor> kernels,
         LoopReport &result)
      : summaries(known), lines(source), descriptors(kernels), report(result) {}

  void visit(const Loop &step, const LoopInfo &loops) {
    const DenseSet<const BasicBlock *> ordinary = ordinaryBlocks(*step.getHeader()->getParent());
    for (BasicBlock *block : step.blocks())
      if (ordinary.contains(block) || !ordinary.contains(step.getHeader()))
        visit(*block, report.location, hostLoopOf(*block, loops), &step);
    // On a line that has both, the barrier matters more.
    if (report.carriesData)
      for (abi::Note &sweep : sweeps)
        addBarrier(sweep.location, std::move(sweep.message));
  }

private:
  /// The outermost loop without launches around the block.
  const Loop *hostLoopOf(const BasicBlock &block, const LoopInfo &loops) {
    const Loop *outermost = nullptr;
    for (const Loop *loop = loops.getLoopFor(&block); loop && !launches(*loop);
         loop = loop->getParentLoop())
      outermost = loop;
    return outermost;
  }

  bool launches(const Loop &loop) {
    const auto [entry, isNew] = launchingLoops.try_emplace(loop.getHeader());
    if (isNew)
      entry->second = any_of(loop.blocks(), [&](BasicBlock *block) {
        return any_of(*block,
                      [&](Instruction &each) { return summaries.of(effectOf(each)).launches; });
      });
    return entry->second;
  }

  void addSweep(const Loop *hostLoop, const abi::Location &line) {
    const std::optional<abi::Location> start =
        hostLoop ? lines.callingLine(hostLoop->getStartLoc()) : std::nullopt;
    sweeps.push_back({start.value_or(line),
                      std::string("the host, or goes in again: what this ") +
                          (hostLoop ? "loop spans" : "copy or fill covers") +
                          " of the kernels' data moves at every step that runs it; a kernel "
                          "avoids that"});
  }

  /// `caller` is blamed for what has no line of the user's. `step` is null in a callee.
  void visit(BasicBlock &block, const abi::Location &caller, const Loop *hostLoop,
             const Loop *step) {
    if (isNeverReached(block))
      return;
    for (Instruction &instruction : block) {
      const Effect effect = effectOf(instruction);
      auto *call = dyn_cast<CallBase>(&instruction);
      if (effect.kind == Effect::Kind::Known && effect.accesses.empty() && !call)
        continue;
      const abi::Location line = lines.callingLine(instruction.getDebugLoc()).value_or(caller);
      if (effect.kind == Effect::Kind::Known) {
        if (call && call->getCalledOperand()->getName() == abi::names::setDevice)
          addBarrier(line, "'gpuc::set_device', if the device changes");
        else if (maySweep(instruction, effect, hostLoop, step) &&
                 none_of(active,
                         [](const Function *each) { return isHousekeeping(each->getName()); }))
          addSweep(hostLoop, line);
        continue;
      }
      if (effect.kind == Effect::Kind::Launch)
        addKernel(*call);
      else if (summaries.of(effect) != Summary())
        visit(*effect.callee, line);
      else if (!effect.reason.empty())
        addBarrier(line, effect.reason.str());
      else
        addBarrier(line, "a call of '" + nameOf(*call->getCalledFunction()) + "', " +
                             (effect.callee ? "which cannot be followed to its end"
                                            : "whose body is not in this file"));
    }
  }

  /// What cannot lead to a return ends the loop, and costs nothing.
  void visit(Function &callee, const abi::Location &caller) {
    if (++visits > mostVisits || !active.insert(&callee).second)
      return;
    df_iterator_default_set<BasicBlock *> returning;
    for (BasicBlock &block : callee)
      if (isa<ReturnInst>(block.getTerminator()))
        for ([[maybe_unused]] BasicBlock *each : inverse_depth_first_ext(&block, returning))
          ;
    const DenseSet<const BasicBlock *> ordinary = ordinaryBlocks(callee);
    const DominatorTree dominators(callee);
    const LoopInfo loops(dominators);
    for (BasicBlock &block : callee)
      if (returning.contains(&block) && ordinary.contains(&block))
        visit(block, caller, hostLoopOf(block, loops), nullptr);
    active.erase(&callee);
  }

  void addKernel(const CallBase &launch) {
    const auto *kernel = dyn_cast<GlobalVariable>(launch.getArgOperand(0));
    const auto *record = kernel && kernel->hasInitializer()
                             ? dyn_cast<ConstantStruct>(kernel->getInitializer())
                             : nullptr;
    if (!record || record->getOperand(0)->getName() != RecordNames::withinFile().bundle ||
        descriptors.empty())
      return;
    const std::uint64_t index = cast<ConstantInt>(record->getOperand(1))->getZExtValue();
    for (const abi::Object &object : descriptors[index].objects) {
      for (const abi::Piece &piece : object.pieces) {
        if (object.isValue || piece.direction == abi::Direction::Unused)
          continue;
        if (piece.direction != abi::Direction::Out && !is_contained(report.copiedIn, object.name))
          report.copiedIn.push_back(object.name);
        if (isWritten(piece.direction) && !is_contained(report.copiedOut, object.name))
          report.copiedOut.push_back(object.name);
      }
    }
  }

  void addBarrier(const abi::Location &line, std::string phrase) {
    if (none_of(report.barriers, [&](const abi::Note &note) {
          return note.location.fileAndLine() == line.fileAndLine();
        }))
      report.barriers.push_back({line, std::move(phrase)});
  }

  /// A tree of calls may be exponential in the number of functions.
  static constexpr unsigned mostVisits = 1000;

  const Summaries &summaries;
  const SourceLines &lines;
  ArrayRef<abi::Descriptor> descriptors;
  LoopReport &report;
  SmallPtrSet<const Function *, 8> active;
  unsigned visits = 0;
  std::vector<abi::Note> sweeps;
  /// By the loop's header.
  DenseMap<const BasicBlock *, bool> launchingLoops;
};

/// Whether data from a launch in the loop reaches its head, and from there a launch in the loop.
/// Ways that launch nothing, as for an empty space, do not count.
bool carriesData(const Loop &loop, const Summaries &summaries) {
  const auto reaches = [&](bool isForward) {
    SmallVector<BasicBlock *> work;
    SmallPtrSet<BasicBlock *, 32> seen;
    if (isForward)
      work.push_back(loop.getHeader());
    else
      loop.getLoopLatches(work);
    while (!work.empty()) {
      BasicBlock *block = work.pop_back_val();
      if (!loop.contains(block) || block->isEHPad() || !seen.insert(block).second)
        continue;
      SmallVector<Instruction *> instructions(make_pointer_range(*block));
      if (!isForward)
        std::ranges::reverse(instructions);
      bool crosses = true;
      for (Instruction *instruction : instructions) {
        const Summary summary = summaries.of(effectOf(*instruction));
        if (crosses && (isForward ? summary.takes : summary.leaves))
          return true;
        crosses &= summary.crosses;
      }
      if (crosses && isForward)
        append_range(work, successors(block));
      else if (crosses)
        append_range(work, predecessors(block));
    }
    return false;
  };
  return reaches(true) && reaches(false);
}

} // namespace

void reportLoops(const Module &module, const Summaries &summaries, const Reporting &reporting) {
  const std::vector<abi::Descriptor> descriptors = descriptorsIn(module);
  std::map<abi::Location, LoopReport> reports;
  for (Function *function : summaries.launching()) {
    const DominatorTree dominators(*function);
    const LoopInfo loops(dominators);
    const Zone zone(*function, Role::Original, summaries);
    for (const Loop *loop : loops.getLoopsInPreorder()) {
      const std::optional<abi::Location> line = reporting.lines.callingLine(loop->getStartLoc());
      if (!line ||
          none_of(zone.launches, [&](const Instruction *launch) { return loop->contains(launch); }))
        continue;
      LoopReport report{*line, {}, {}, carriesData(*loop, summaries), {}};
      Survey(summaries, reporting.lines, descriptors, report).visit(*loop, loops);
      sort(report.barriers, [](const auto &a, const auto &b) { return a.location < b.location; });

      // Inlining and unswitching make copies of a loop. The one that does the most speaks for all.
      const auto weight = [](const LoopReport &each) {
        return std::pair(each.barriers.size(), each.copiedIn.size() + each.copiedOut.size());
      };
      if (const auto [entry, isNew] = reports.try_emplace(*line, report);
          weight(report) > weight(entry->second))
        entry->second = std::move(report);
    }
  }
  reporting.receive(to_vector(make_second_range(reports)));
}

} // namespace gpuc::codegen::deferral
