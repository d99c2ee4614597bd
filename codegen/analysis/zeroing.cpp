#include "codegen/analysis/zeroing.h"

#include "codegen/analysis/prover.h"
#include "codegen/normalise/unset_values.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/IntrinsicInst.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using abi::Term;
using Kind = Term::Kind;

/// More pairs of a read and a write take longer to compare than the zeros are worth.
constexpr std::size_t mostPairs = 2048;

/// A local or a scratch.
struct Memory {
  SmallVector<Instruction *, 1> births;
  SmallVector<Access> reads;
  SmallVector<Access> writes;
};

/// Gives a write's terms the values that they have in one iteration of its loops.
class Iteration {
public:
  /// Loops up to `depth` stay in the iteration of the read.
  Iteration(Terms &all, unsigned depth) : terms(all), shared(depth) {}

  void set(TermId counter, TermId value) { known[counter] = value; }

  /// Returns nothing if a part of the term changes in those loops, and is not known.
  std::optional<TermId> valueOf(TermId id) {
    if (const auto found = known.find(id); found != known.end())
      return found->second;
    Term term = terms.all()[id];
    // Of a loop that may not end, only the first iteration is sure.
    if (term.kind == Kind::Endless && term.value > shared)
      return Terms::zero;
    if (is_contained({Kind::Unknown, Kind::UpTo, Kind::Counter}, term.kind))
      return terms.traitsOf(id).depth <= shared ? std::optional(id) : std::nullopt;
    for (unsigned k = 0; k < term.operandCount(); ++k) {
      const std::optional<TermId> operand = valueOf(term.operand(k));
      if (!operand)
        return known[id] = std::nullopt;
      term.operand(k) = *operand;
    }
    return known[id] = terms.make(term);
  }

private:
  Terms &terms;
  std::int64_t shared;
  DenseMap<TermId, std::optional<TermId>> known;
};

class ZeroingFinder {
public:
  ZeroingFinder(KernelIr &searched, const PointsTo &analysis, Footprint &taken)
      : kernel(searched), pointsTo(analysis), footprint(taken), terms(taken.terms) {}

  void run() {
    collect();
    MapVector<AreaId, std::optional<std::set<TermId>>> questions;
    for (auto &[area, memory] : memories) {
      if (pointsTo.areas[area].kind == Area::Kind::Scratch || ownValues.contains(area))
        refuseEarlyReads(area, memory);
      questions[area] = unsetReads(area, memory);
    }
    if (questions.empty())
      return;
    Prover prover(terms);
    for (const auto &[area, conditions] : questions) {
      const bool isSeen =
          !conditions || !all_of(*conditions, [&](TermId each) { return prover.neverHolds(each); });
      if (pointsTo.areas[area].kind == Area::Kind::Scratch)
        kernel.team.scratch[pointsTo.areas[area].scratch].needsZeros = isSeen;
      // On a GPU, one local stands for the values of all items.
      else if (!isSeen && !(kernel.target.isGpu && ownValues.contains(area)))
        for (Instruction *birth : memories[area].births)
          birth->eraseFromParent();
    }
  }

private:
  void collect() {
    for (const Value *storage : kernel.team.ownValues)
      ownValues.insert(pointsTo.of(storage).front().area);
    for (const Team::Scratch &scratch : kernel.team.scratch)
      memories[pointsTo.of(scratch.start).front().area].births.push_back(scratch.declaration);
    const std::vector<Instruction *> all = kernel.instructions();
    for (Instruction *instruction : all)
      if (isZeroing(*instruction))
        if (const Pointees places = pointsTo.of(instruction->getOperand(0)); places.size() == 1)
          memories[places.front().area].births.push_back(instruction);
    // The library's algorithms read only what they have written.
    std::set<AreaId> trusted;
    for (const Reach &reach : footprint.reaches)
      if (reach.isTrusted)
        trusted.insert(reach.formula.object);
    memories.remove_if([&](const auto &entry) { return trusted.contains(entry.first); });

    for (Instruction *instruction : all) {
      for (const Access &access : accessesOf(*instruction)) {
        SmallSetVector<AreaId, 2> areas;
        areas.insert_range(map_range(pointsTo.of(*access.pointer), std::mem_fn(&Pointee::area)));
        for (const AreaId area : areas) {
          auto *memory = memories.find(area);
          if (memory != memories.end() && access.reads)
            memory->second.reads.push_back(access);
          if (memory != memories.end() && access.writes && !isZeroing(*instruction))
            memory->second.writes.push_back(access);
        }
      }
    }
  }

  void refuseEarlyReads(AreaId area, const Memory &memory) {
    const auto writes = to_vector_of<const Instruction *>(
        map_range(memory.writes, std::mem_fn(&Access::instruction)));
    if (any_of(writes, [&](const Instruction *each) { return each->getFunction() != kernel.item; }))
      return;
    const DominatorTree &dominators = footprint.walkerOf(*kernel.item).dominatorTree();
    for (const Access &read : memory.reads)
      if (!isa<CallBase>(read.instruction) && read.instruction->getFunction() == kernel.item &&
          pointsTo.of(*read.pointer).size() == 1 &&
          isTooEarly(*read.instruction, writes, dominators))
        return kernel.refuse(
            *read.instruction,
            ownValues.contains(area)
                ? "a gpuc::per_item is read before anything has written it; give its constructor a "
                  "value"
                : "'" + pointsTo.areas[area].pointer.path +
                      "' is read before anything has written it; call its fill first");
  }

  TermId lengthOf(Walker &walker, const Access &access) {
    if (access.bytes != 0)
      return terms.constant(access.bytes);
    return terms.wrap(walker.integer(cast<MemIntrinsic>(access.instruction)->getLengthUse()), 64,
                      false);
  }

  /// Returns, for each read, the condition that it sees a byte that nothing has written.
  std::optional<std::set<TermId>> unsetReads(AreaId area, const Memory &memory) {
    if (memory.births.size() != 1 || memory.reads.size() * memory.writes.size() > mostPairs)
      return std::nullopt;
    const Instruction &birth = *memory.births.front();
    Walker &walker = footprint.walkerOf(*birth.getFunction());
    // In a recursion, one area stands for the locals of all calls.
    const auto isFollowed = [&](const Access &access) {
      return access.instruction->getFunction() == birth.getFunction() &&
             kernel.isRoot(birth.getFunction()) &&
             (access.bytes != 0 || isa<MemIntrinsic>(access.instruction)) &&
             walker.dominatorTree().dominates(&birth, access.instruction);
    };
    std::set<TermId> conditions;
    for (const Access &read : memory.reads) {
      if (!isFollowed(read))
        return std::nullopt;
      const Walker::Address address = walker.address(*read.pointer, area);
      const TermId length = lengthOf(walker, read);
      const TermId byte =
          terms.add(address.offset, terms.upTo(terms.add(length, terms.constant(-1)), 0));
      TermId isUnset = terms.both(terms.less(Terms::zero, length), address.condition);
      isUnset = terms.both(isUnset, walker.reaches(read.instruction->getParent()));
      // A read outside the array fails.
      isUnset = terms.both(isUnset, isWithin(area, birth, byte));
      for (const Access &write : memory.writes)
        if (isFollowed(write))
          isUnset = terms.both(isUnset, terms.invert(hasWritten(area, birth, write, read, byte)));
      conditions.insert(isUnset);
    }
    return conditions;
  }

  TermId isWithin(AreaId area, const Instruction &birth, TermId byte) {
    TermId size = Terms::zero;
    if (const Area &source = pointsTo.areas[area]; source.kind == Area::Kind::Scratch) {
      const abi::Scratch &scratch = footprint.scratch[source.scratch];
      size = terms.multiply(scratch.count, terms.constant(scratch.unit));
    } else {
      size = terms.constant(cast<ConstantInt>(cast<MemSetInst>(birth).getLength())->getSExtValue());
    }
    return terms.both(terms.invert(terms.less(byte, Terms::zero)), terms.less(byte, size));
  }

  /// Returns a condition under which `write` has surely reached a byte before `read`.
  TermId hasWritten(AreaId area, const Instruction &birth, const Access &write, const Access &read,
                    TermId byte) {
    Walker &walker = footprint.walkerOf(*birth.getFunction());
    const Loop *common = walker.loopInfo().getLoopFor(write.instruction->getParent());
    while (common && !common->contains(read.instruction))
      common = common->getParentLoop();
    TermId result = Terms::zero;
    if (walker.precedes(*write.instruction, *read.instruction))
      result = reaches(area, write, byte, common, false);
    // The items of a phase run at the same time.
    if (common && !common->contains(&birth) && !kernel.team.isPhaseLoop(common->getHeader()))
      result = terms.either(result, reaches(area, write, byte, common->getParentLoop(), true));
    return result;
  }

  /// The loops within `outer` may be in any iteration. With `isEarlier`, the first of them is in
  /// one before the read's.
  TermId reaches(AreaId area, const Access &write, TermId byte, const Loop *outer, bool isEarlier) {
    Walker &walker = footprint.walkerOf(*write.instruction->getFunction());
    const Walker::Address address = walker.address(*write.pointer, area);
    const TermId length = lengthOf(walker, write);
    const unsigned depth = outer ? outer->getLoopDepth() : 0;

    SmallVector<std::pair<std::int64_t, TermId>> steps;
    Iteration first(terms, depth);
    for (const Loop *loop = walker.loopInfo().getLoopFor(write.instruction->getParent());
         loop != outer; loop = loop->getParentLoop()) {
      const std::optional<TermId> counter = walker.counterOf(*loop);
      if (!counter)
        return Terms::zero;
      steps.emplace_back(movementOf(terms, address.offset, {std::nullopt, {*counter}}).bytes,
                         *counter);
      first.set(*counter, Terms::zero);
    }
    const std::optional<TermId> start = first.valueOf(address.offset);
    if (!start)
      return Terms::zero;

    const TermId outermost = steps.empty() ? Terms::zero : steps.back().second;
    sort(steps, [](const auto &a, const auto &b) {
      return std::pair(std::abs(a.first), a.second) > std::pair(std::abs(b.first), b.second);
    });
    Iteration guessed(terms, depth);
    TermId rest = terms.subtract(byte, *start);
    for (const auto &[step, counter] : steps) {
      const TermId distance = step > 0 ? rest : terms.subtract(terms.constant(-step - 1), rest);
      const TermId round =
          step == 0 ? Terms::zero
                    : terms.make(Kind::Quotient, distance, terms.constant(std::abs(step)));
      guessed.set(counter, round);
      rest = terms.subtract(rest, terms.multiply(round, terms.constant(step)));
    }

    const TermId runs =
        terms.both(walker.reaches(write.instruction->getParent()), address.condition);
    const std::optional<TermId> offset = guessed.valueOf(address.offset);
    const std::optional<TermId> bytes = guessed.valueOf(length);
    std::optional<TermId> result = guessed.valueOf(runs);
    if (!offset || !bytes || !result)
      return Terms::zero;
    const auto require = [&](TermId condition) { result = terms.both(*result, condition); };
    require(terms.invert(terms.less(byte, *offset)));
    require(terms.less(byte, terms.add(*offset, *bytes)));
    for (const TermId counter : make_second_range(steps)) {
      const TermId round = *guessed.valueOf(counter);
      const std::optional<TermId> last = guessed.valueOf(terms.all()[counter].a);
      if (!last)
        return Terms::zero;
      require(terms.invert(terms.either(terms.less(round, Terms::zero), terms.less(*last, round))));
      if (isEarlier && counter == outermost)
        require(terms.less(round, counter));
    }
    return *result;
  }

  KernelIr &kernel;
  const PointsTo &pointsTo;
  Footprint &footprint;
  Terms &terms;
  MapVector<AreaId, Memory> memories;
  std::set<AreaId> ownValues;
};

} // namespace

void dropNeedlessZeroing(KernelIr &kernel, const PointsTo &pointsTo, Footprint &footprint) {
  ZeroingFinder(kernel, pointsTo, footprint).run();
}

} // namespace gpuc::codegen
