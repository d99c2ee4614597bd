#include "tools/gpuc-opt/results.h"

#include "codegen/lowering/guards.h"
#include "codegen/lowering/inspector.h"
#include "codegen/teams/barriers.h"
#include "codegen/tuning/variants.h"

#include <llvm/Support/FormatVariadic.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

/// Prints the value of each type that has a `print`, if the pass takes it or gives it.
struct Printer {
  template <class... T> void printAll(const Pass &pass) {
    ((pass.gives == Values::keyOf<T>() || is_contained(pass.needs, Values::keyOf<T>())
          ? print(values.get<T>())
          : void()),
     ...);
  }

  void line(const char *format, auto... arguments) {
    out << "; " << formatv(format, arguments...) << "\n";
  }

  std::string name(AreaId area) { return values.get<PointsTo>().areas[area].pointer.path; }

  /// Terms share operands, so a deep one is cut short.
  std::string term(TermId id, int depth = 8) {
    constexpr std::array kinds{"",       "input",    "index", "unknown", "uniform", "endless",
                               "signed", "unsigned", "exact", "power",   "counter", "upTo",
                               "not",    "add",      "mul",   "div",     "rem",     "bitAnd",
                               "less",   "equal",    "and",   "or",      "select",  "listed"};
    static_assert(kinds.size() == static_cast<std::size_t>(abi::Term::Kind::Last) + 1);
    const abi::Term &node = values.get<Footprint>().terms.all()[id];
    std::string text = kinds[static_cast<std::size_t>(node.kind)];
    for (unsigned k = 0; k < node.operandCount(); ++k)
      text += (k == 0 ? "(" : ", ") + (depth == 0 ? "..." : term(node.operand(k), depth - 1));
    return text + (node.operandCount() == 0 ? std::to_string(node.value) : ")");
  }

  void print(const PointsTo &pointsTo) {
    for (const Instruction *each : values.get<KernelIr>().instructions())
      for (const Pointee &pointee : pointsTo.of(each))
        if (each->hasName() && pointsTo.areas[pointee.area].isChecked())
          line("%{} points to '{}'", each->getName(), name(pointee.area));
  }
  void print(const Slots &slots) {
    constexpr std::array kinds{"nowhere", "as a block", "as a buffer"};
    for (const auto &[area, placement] : enumerate(slots.placements))
      if (values.get<PointsTo>().areas[area].isHost())
        line("'{}' crosses {}, with {} scalars, written: {}", name(area),
             kinds[static_cast<std::size_t>(placement.kind)], placement.scalars.size(),
             placement.isWritten());
  }
  void print(const Footprint &footprint) {
    constexpr std::array checks{"at the launch", "as a fallback", "in the kernel"};
    for (const Reach &reach : footprint.reaches)
      line("{} '{}' at {} if {}, checked {}", reach.formula.writes ? "writes" : "reads",
           footprint.nameOf(reach), term(reach.formula.offset), term(reach.formula.guard),
           checks[static_cast<std::size_t>(reach.formula.check)]);
    for (const Requirement &each : footprint.requirements)
      line("fails if {}, checked {}", term(each.formula.broken),
           checks[static_cast<std::size_t>(each.formula.check)]);
    for (const abi::Phase &phase : footprint.phases)
      line("a phase makes {} accesses, and shares {} terms", phase.accesses.size(),
           phase.shared.size());
  }
  void print(const Runs &runs) {
    for (const abi::Run &cover : runs.covers)
      line("every item overwrites {} bytes of '{}'", cover.bytes, name(cover.object));
    for (const DenseRun &dense : runs.denseRuns)
      line("'{}' has a dense run of {} bytes", name(dense.run.object), dense.run.bytes);
  }
  void print(const KernelCost &cost) {
    line("size {}, work {}, huge: {}", cost.item.size(), cost.item.work(), cost.isHuge);
  }
  void print(const BarrierPlan &plan) {
    line("{} barriers, {} singles", plan.barriers.size(), plan.singles.size());
  }
  void print(const std::vector<Check> &checks) {
    for (const Check &check : checks)
      line("{} has a check, fallback: {}", check.name, check.isFallback);
  }
  void print(const Probes &probes) {
    for (const Probe &probe : probes.list)
      line("'{}' has a probe, with granules of {} bytes", name(probe.area), probes.granuleBytes);
  }
  void print(const Inspector &inspector) {
    for (const auto &[area, when] : inspector.indexData)
      line("the inspector reads '{}', always: {}", name(area), when == abi::Inspected::Always);
  }
  void print(const Bins &bins) {
    for (const AreaId area : make_first_range(bins.buffers))
      line("'{}' has bins, with room for {} bytes", name(area), bins.room);
  }
  void print(const Groups &groups) {
    line("a group has {} items, or {} with bins", groups.plain.items, groups.binned.items);
  }
  void print(const EntryPlan &plan) {
    line("loop '{}', block of {}", plan.loop, plan.blockThreads);
    if (!plan.flat.loop.empty())
      line("the fast variant's loop is '{}'", plan.flat.loop);
  }
  void print(const abi::Descriptor &descriptor) {
    line("descriptor: {} parameters, {} sites, {} bytes of scratch, {} accesses, {} items a thread",
         descriptor.parameters.size(), descriptor.sites.size(), descriptor.fixedScratchBytes,
         descriptor.footprint.accesses.size(), descriptor.itemsPerThread);
    line("a frame has {} bytes, and rounds: {}", descriptor.frameBytes, descriptor.rounds);
    if (descriptor.joins != abi::Joins::Never)
      line("joins sequences{}",
           descriptor.joins == abi::Joins::IfApart ? " if its buffers are apart" : "");
    if (!descriptor.whyAlone.empty())
      line("runs alone: {}", descriptor.whyAlone);
    if (descriptor.isOffered)
      line("offered with work {} and {} levels of loops", descriptor.work, descriptor.loopDepth);
    for (const abi::TileAxis &axis : descriptor.tile)
      line("a tile has {} items of dimension {}", axis.items, axis.dimension);
  }

  raw_ostream &out;
  const Values &values;
};

} // namespace

void printResults(raw_ostream &out, const Pass &pass, const Values &values) {
  Printer printer{out, values};
  // Later passes delete instructions that the first two refer to.
  if (pass.gives == Values::keyOf<PointsTo>())
    printer.print(values.get<PointsTo>());
  if (pass.gives == Values::keyOf<Slots>())
    printer.print(values.get<Slots>());
  printer.printAll<Footprint, Runs, KernelCost, BarrierPlan, std::vector<Check>, Probes, Inspector,
                   Bins, Groups, EntryPlan, abi::Descriptor>(pass);
}

} // namespace gpuc::codegen
