#include "codegen/analysis/footprint.h"

#include "codegen/ir/markers.h"
#include "codegen/ir/requirements.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include <numeric>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using abi::Term;
using Role = abi::Access::Role;

/// The places in one area that one operand may lead to.
struct Places {
  AreaId area = 0;
  const Touch *first = nullptr;
  Span hull;
};

DenseMap<const Instruction *, SmallVector<Places, 1>> placesByInstruction(const Boundary &boundary,
                                                                          const Slots &slots) {
  DenseMap<const Instruction *, SmallVector<Places, 1>> all;
  for (const auto &[area, usage] : enumerate(boundary.usage)) {
    for (const Touch &touch : usage.touches) {
      // What crosses among the parameters is a value, and the launch sees that none is written.
      if (touch.isCertain && slots.placements[area].kind != Placement::Kind::Buffer)
        continue;
      SmallVector<Places, 1> &places = all[touch.access.instruction];
      if (places.empty() || places.back().area != area ||
          places.back().first->access.pointer != touch.access.pointer)
        places.push_back({static_cast<AreaId>(area), &touch, touch.span});
      Span &hull = places.back().hull;
      hull = {std::min(hull.begin, touch.span.begin), std::max(hull.end, touch.span.end)};
    }
  }
  for (const Placement &placement : slots.placements)
    for (const Placement::Scalar &scalar : placement.scalars)
      all.erase(scalar.load);
  for (auto &[instruction, places] : all)
    sort(places, [](const Places &a, const Places &b) {
      return std::pair(b.first->access.pointer->getOperandNo(), a.area) <
             std::pair(a.first->access.pointer->getOperandNo(), b.area);
    });
  return all;
}

/// The library's kernels use all of the buffers that they trust. Saying just that spares each
/// launch of a new size a millisecond of solving.
void widenTrusted(abi::Footprint &footprint, ArrayRef<Reach> reaches) {
  const auto anywhere = static_cast<TermId>(footprint.terms.size());
  footprint.terms.push_back({.kind = abi::Term::Kind::Unknown, .bits = 58, .value = anywhere});
  for (auto [access, reach] : zip(footprint.accesses, reaches)) {
    const bool isScratch = access.role == Role::Scratch;
    if (!reach.isTrusted || (!isScratch && access.end != abi::Access::endOfObject))
      continue;
    access.offset = anywhere;
    access.bytes = Terms::one;
    access.guard = isScratch ? Terms::zero : Terms::one;
    access.check = abi::Access::Check::InKernel;
    // A user's function must not read what is written, even where one item does all the work.
    access.isShared = access.writes && !isScratch;
  }
}

} // namespace

Footprint::Footprint(KernelIr &analysed, const PointsTo &analysis, Slots &parameters,
                     const Boundary &boundary)
    : acrossLanes{analysed.kernel.rank - 1}, kernel(analysed), pointsTo(analysis),
      slots(parameters) {
  for (const Instruction *instruction : kernel.instructions()) {
    const Marker marker = markerOf(*instruction);
    if (marker == Marker::Vouch)
      append_range(vouched, pointsTo.of(instruction->getOperand(0)));
    else if (marker == Marker::Part || marker == Marker::Trust)
      for (const Pointee &pointee : pointsTo.of(instruction->getOperand(0)))
        (marker == Marker::Part ? divided : trusted).insert(pointee.area);
  }

  const auto places = placesByInstruction(boundary, slots);
  for (Function *function : kernel.functions) {
    Walker &walker =
        *(walkers[function] = std::make_unique<Walker>(*function, kernel, pointsTo, slots, terms));
    for (BasicBlock *block : ReversePostOrderTraversal<Function *>(function)) {
      for (Instruction &instruction : *block) {
        if (markerOf(instruction) == Marker::Part)
          addSubscript(walker, cast<CallBase>(instruction));
        for (const Places &each : places.lookup(&instruction))
          addAccess(walker, each.area, *each.first, each.hull);
      }
    }
    if (function == kernel.item)
      addTeamTerms(walker);
  }
}

void Footprint::addTeamTerms(Walker &walker) {
  for (const Team::Scratch &each : kernel.team.scratch)
    scratch.push_back({terms.wrap(walker.integer(each.declaration->getOperandUse(0)), 64, true),
                       each.unit, text(each.name)});
  for (const Team::Phase &each : kernel.team.phases)
    for (abi::Phase &phase = phases.emplace_back(); const PHINode *member : each.members)
      phase.members.push_back(
          walker.integer(cast<Instruction>(member->getIncomingValue(1))->getOperandUse(0)));
}

std::uint32_t Footprint::text(const std::string &wanted) {
  const auto [entry, isNew] = textNumbers.try_emplace(wanted, texts.size());
  if (isNew)
    texts.push_back(wanted);
  return entry->second;
}

void Footprint::nameElements(abi::Access &formula, Span span, bool isExact) {
  const Area &area = pointsTo.areas[formula.object];
  const std::vector<abi::Type> &types = kernel.signatures.types;
  formula.unit = std::max<std::int64_t>(1, types[area.type].bytes);
  std::string name = area.pointer.path;
  if (area.kind == Area::Kind::Scratch) {
    const Team::Scratch &own = kernel.team.scratch[area.scratch];
    formula.unit = own.unit;
    formula.end = own.bytes.value_or(abi::Access::endOfObject);
  } else if (area.kind == Area::Kind::Object) {
    std::vector<Leaf> leaves;
    pointsTo.forEachLeaf(formula.object, span, [&](const Leaf &leaf) { leaves.push_back(leaf); });
    const abi::Type *element = leaves.size() == 1 ? leaves.front().type : nullptr;
    if (element) {
      name = leaves.front().path;
      if (const Span whole = leaves.front().span; isExact)
        span = {std::min(span.begin, whole.begin), std::max(span.end, whole.end)};
      while (element->kind == abi::Type::Kind::Array)
        element = &types[element->element];
    }
    formula.begin = span.begin;
    formula.end = span.end;
    formula.unit = std::clamp<std::int64_t>(element ? element->bytes : span.size(), 1,
                                            std::max<std::int64_t>(1, span.size()));
  }
  formula.name = text(name.empty() ? "the captures" : name);
}

void Footprint::push(Walker &walker, Reach reach, TermId condition) {
  abi::Access &formula = reach.formula;
  const Instruction &instruction = *reach.access.instruction;
  const TermId guard = terms.both(walker.reaches(instruction.getParent()), condition);
  // Conditions on data can only narrow an address that is made of data too.
  formula.guard = dependsOnData(formula) ? guard : terms.withoutData(guard);
  formula.isCertain = formula.guard == guard && instruction.getFunction() == kernel.item;
  // In a phase, a condition on what the team has in common can keep its items apart.
  if (kernel.team.phaseOf(instruction) &&
      (formula.role == Role::Scratch || slots.placements[formula.object].isWritten()))
    formula.guard = guard;
  formula.isShared =
      instruction.getFunction() != kernel.item && kernel.isRoot(instruction.getFunction());
  formula.location = text(kernel.locate(instruction).fileAndLine());
  reaches.push_back(reach);
}

void Footprint::addAccess(Walker &walker, AreaId area, const Touch &touch, Span span) {
  const Access &access = touch.access;
  const Area &source = pointsTo.areas[area];
  const bool isBuffer = source.kind != Area::Kind::Object;
  Pointees pointees = pointsTo.of(*access.pointer);
  erase_if(pointees, [&](const Pointee &pointee) { return pointee.area != area; });
  Reach reach{access,
              {.object = area, .writes = access.writes},
              !isBuffer && access.bytes != 0 && pointees.size() == 1 &&
                  pointees.front().stride == 0};
  abi::Access &formula = reach.formula;
  formula.isAtomic = access.instruction->isAtomic();
  formula.isToRow = source.isRow;
  // Aligned stores of one size either coincide or lie apart.
  if (const auto *store = dyn_cast<StoreInst>(access.instruction);
      store && access.isPlain && isa<ConstantInt, ConstantFP>(store->getValueOperand()) &&
      store->getAlign() >= access.bytes)
    formula.constant = storedConstants.insert(store->getValueOperand());
  nameElements(formula, span, reach.isExact);
  erase_if(pointees, [](const Pointee &pointee) { return pointee.isPastEnd || pointee.isOverrun; });
  // In an array whose elements hold pointers, each element is a pointee of its own.
  std::int64_t step = 0;
  for (const Pointee &pointee : pointees)
    step = std::gcd(step, pointee.stride == 0 ? pointee.offset - pointees.front().offset : 1);
  if (!isBuffer && access.bytes != 0 && step > access.bytes) {
    formula.unit = step;
    formula.end = formula.begin + static_cast<std::int64_t>(alignTo(span.size(), step));
  }

  reach.isTrusted = trusted.contains(area);
  reach.isVouched = reach.isTrusted ||
                    (source.kind == Area::Kind::Buffer && source.pointer.type->isVouched) ||
                    any_of(vouched, [&](const Pointee &each) {
                      return each.area == area && (isBuffer || each.reach.overlaps(span));
                    });
  if (source.kind == Area::Kind::Scratch)
    formula.role = Role::Scratch;
  else if (divided.contains(area))
    formula.role = Role::Owned;
  else if (reach.isVouched)
    formula.role = Role::Vouched;

  const Walker::Address address =
      touch.isCertain ? Walker::Address() : walker.address(*access.pointer, area);
  formula.offset = reach.isExact ? terms.constant(span.begin) : address.offset;
  if (access.bytes != 0)
    formula.bytes = terms.constant(access.bytes);
  else if (const auto *copy = dyn_cast<MemIntrinsic>(access.instruction))
    formula.bytes = terms.wrap(walker.integer(copy->getLengthUse()),
                               copy->getLength()->getType()->getIntegerBitWidth(), false);
  else
    formula.bytes = terms.wrap(terms.unknown(64, 0), 64, false);
  // In a buffer of fixed size, a bound may be dropped for the access's own check.
  const bool countsOnBounds = source.kind == Area::Kind::Buffer && dependsOnData(formula) &&
                              slots.placements[area].isWritten() &&
                              source.pointer.type->extent.kind != abi::Extent::Kind::Fixed &&
                              !source.isRow;
  push(walker, reach,
       countsOnBounds ? terms.both(address.condition, boundsBefore(walker, *access.instruction))
                      : address.condition);
}

/// Returns the condition that data stays within the arrays of constant size that an access indexes.
/// The kernel checks that first, so the access touches nothing unless it holds.
TermId Footprint::boundsBefore(Walker &walker, Instruction &access) {
  TermId holds = Terms::one;
  for (Instruction *marker = access.getPrevNode(); marker && accessesOf(*marker).empty();
       marker = marker->getPrevNode()) {
    const std::optional<Bound> bound = Bound::of(*marker);
    if (!bound || !isa<ConstantInt>(bound->size))
      continue;
    const auto valueOf = [&](Bound::Operand which, bool isSigned) {
      return terms.wrap(walker.integer(marker->getOperandUse(which)), 64, isSigned);
    };
    const TermId position = valueOf(Bound::Position, true);
    const TermId end = terms.add(position, valueOf(Bound::Length, false));
    if (!terms.traitsOf(end).hasData)
      continue;
    const TermId isOutside = terms.either(terms.less(position, Terms::zero),
                                          terms.less(valueOf(Bound::Size, true), end));
    holds = terms.both(holds, terms.invert(isOutside));
    reliedOn.insert(marker);
  }
  return holds;
}

void Footprint::addSubscript(Walker &walker, CallBase &marker) {
  const auto argument = [&](PartArgument which) {
    return walker.integer(marker.getArgOperandUse(static_cast<unsigned>(which)));
  };
  std::vector<TermId> indices;
  const auto isOwnIndex = [&](PartArgument which) {
    const Terms::Sum sum = terms.unwrapped(argument(which));
    if (sum.constant != 0 || sum.parts.size() != 1 || sum.parts.begin()->second != 1)
      return false;
    const Term::Kind kind = terms.all()[indices.emplace_back(sum.parts.begin()->first)].kind;
    return kind == Term::Kind::Index || kind == Term::Kind::Listed;
  };
  const Pointees pointees = pointsTo.of(argumentOf(marker, PartArgument::First));
  if (pointees.size() != 1 || pointsTo.areas[pointees.front().area].kind != Area::Kind::Buffer)
    return kernel.refuse(marker, "cannot tell which region this is; make each region before the "
                                 "launch, and name it in the kernel");
  const AreaId area = pointees.front().area;
  // An item has one part of each region, which its accesses are checked against.
  if (!isOwnIndex(PartArgument::Row) || !isOwnIndex(PartArgument::Column) ||
      subscripts.try_emplace(area, indices).first->second != indices)
    return kernel.refuse(
        marker, "the region '" + pointsTo.areas[area].pointer.path +
                    "' may be subscripted only with the item's own index, and always the same one; "
                    "read other parts through the container, and write to a second buffer");
  if (!slots.placements[area].isWritten())
    return;
  Reach reach{{.instruction = &marker}, {.object = area, .role = Role::Subscript, .writes = true}};
  nameElements(reach.formula, {}, false);
  reach.formula.offset = terms.wrap(argument(PartArgument::Number), 64, true);
  reach.formula.bytes = Terms::one;
  reach.formula.unit = 1;
  reach.formula.check = abi::Access::Check::InKernel;
  push(walker, reach, Terms::one);
}

abi::Footprint Footprint::draft() const {
  abi::Footprint footprint;
  footprint.terms = terms.all();
  footprint.texts = texts;
  footprint.teamItems = kernel.team.items;
  footprint.phases = phases;
  for (const Reach &reach : reaches)
    footprint.accesses.push_back(reach.formula);
  return footprint;
}

abi::Footprint Footprint::describe(std::vector<abi::Run> covers,
                                   std::vector<abi::Run> denseRuns) const {
  abi::Footprint footprint = draft();
  footprint.covers = std::move(covers);
  footprint.denseRuns = std::move(denseRuns);
  widenTrusted(footprint, reaches);
  std::vector<TermId *> roots;
  for (abi::Access &access : footprint.accesses) {
    access.object = access.role == Role::Scratch ? pointsTo.areas[access.object].scratch
                                                 : slots.objectOf(access.object);
    roots.insert(roots.end(), {&access.offset, &access.bytes, &access.guard});
  }
  for (const Requirement &requirement : requirements)
    if (requirement.formula.check != abi::Access::Check::InKernel)
      footprint.requirements.push_back(requirement.formula);
  for (abi::Requirement &each : footprint.requirements)
    roots.insert(roots.end(), {&each.broken, &each.first, &each.second});
  footprint.scratch = scratch;
  for (abi::Scratch &each : footprint.scratch)
    roots.push_back(&each.count);
  for (abi::Phase &phase : footprint.phases)
    for (TermId &term : concat<TermId>(phase.members, phase.shared))
      roots.push_back(&term);
  for (abi::Run &run : concat<abi::Run>(footprint.covers, footprint.denseRuns)) {
    run.object = slots.objectOf(run.object);
    append_range(roots, make_pointer_range(run.starts));
  }

  // Only the terms in use are kept, so that a launch's verdict depends on as little as it can.
  const std::vector<Term> all = std::exchange(footprint.terms, {});
  std::vector<bool> isUsed(all.size());
  for (const TermId *root : roots)
    isUsed[*root] = true;
  for (std::size_t id = all.size(); id-- > 0;)
    for (unsigned k = 0; isUsed[id] && k < all[id].operandCount(); ++k)
      isUsed[all[id].operand(k)] = true;
  std::vector<TermId> numbers(all.size());
  for (std::size_t id = 0; id < all.size(); ++id) {
    if (!isUsed[id])
      continue;
    numbers[id] = footprint.terms.size();
    Term &term = footprint.terms.emplace_back(all[id]);
    for (unsigned k = 0; k < term.operandCount(); ++k)
      term.operand(k) = numbers[term.operand(k)];
    if (term.kind != Term::Kind::Input)
      continue;
    const Terms::Input &source = terms.sourceOf(term);
    term.value = static_cast<std::int64_t>(footprint.inputs.size());
    footprint.inputs.push_back(
        {static_cast<std::uint32_t>(slots.cells[source.cell].slot.position + source.offset),
         static_cast<std::uint32_t>(source.bytes)});
  }
  for (TermId *root : roots)
    *root = numbers[*root];
  return footprint;
}

} // namespace gpuc::codegen
