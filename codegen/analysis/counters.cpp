#include "codegen/analysis/counters.h"

#include "codegen/ir/failures.h"

#include <llvm/IR/Instructions.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using abi::Term;
using Role = abi::Access::Role;

/// A narrower counter may well come round to a slot that it has given out.
constexpr unsigned leastBits = 32;
constexpr unsigned mostFactorBits = 24;

/// One integer that the kernel only ever raises.
struct Counter {
  std::vector<Reach *> updates;
  /// Each update adds its step, which a launch must find large enough.
  std::vector<TermId> steps;
};

/// An offset, as `scale` times a slot, plus `fixed`, plus some number in `rest`.
struct Form {
  const Counter *counter = nullptr;
  std::int64_t scale = 0;
  std::map<TermId, std::int64_t> fixed;
  Span rest;
};

class SlotFinder {
public:
  SlotFinder(const KernelIr &analysed, Footprint &taken)
      : kernel(analysed), footprint(taken), terms(taken.terms) {
    for (Reach &reach : footprint.reaches)
      byArea[reach.formula.object].push_back(&reach);
  }

  void run() {
    for (Reach &reach : footprint.reaches)
      if (stepOf(reach) && !reach.access.instruction->use_empty())
        addCounter(reach);
    if (!slots.empty())
      for (const auto &[area, reaches] : byArea)
        prove(reaches);
  }

private:
  static AtomicRMWInst::BinOp operationOf(const Reach &update) {
    return cast<AtomicRMWInst>(update.access.instruction)->getOperation();
  }

  /// Returns the amount, if the access adds or subtracts one that the launch fixes, at a place that
  /// it fixes too.
  std::optional<TermId> stepOf(const Reach &reach) {
    const auto *update = dyn_cast<AtomicRMWInst>(reach.access.instruction);
    if (!update ||
        !is_contained({AtomicRMWInst::Add, AtomicRMWInst::Sub}, update->getOperation()) ||
        update->getFunction() != kernel.item || reach.formula.role != Role::Ordinary ||
        !isFixed(reach.formula.offset) || count_if(footprint.reaches, [&](const Reach &each) {
                                            return each.access.instruction == update;
                                          }) != 1)
      return std::nullopt;
    const unsigned bits = update->getType()->getScalarSizeInBits();
    const TermId step =
        terms.wrap(footprint.walkerOf(*kernel.item).integer(update->getOperandUse(1)), bits, true);
    return bits >= leastBits && isFixed(step) ? std::optional(step) : std::nullopt;
  }

  [[nodiscard]] bool isFixed(TermId term) const {
    const Terms::Traits &traits = terms.traitsOf(term);
    return !traits.hasItem && !traits.hasData && traits.depth == 0;
  }

  void addCounter(const Reach &taking) {
    const abi::Access &place = taking.formula;
    const std::optional<std::int64_t> begin = terms.constantOf(place.offset);
    Counter counter;
    for (Reach *other : byArea[place.object]) {
      const std::optional<std::int64_t> at = terms.constantOf(other->formula.offset);
      const Span span = at && other->access.bytes != 0 ? Span{*at, *at + other->access.bytes}
                        : other->formula.end != abi::Access::endOfObject
                            ? Span{other->formula.begin, other->formula.end}
                            : Span{INT64_MIN, INT64_MAX};
      if (begin && !span.overlaps({*begin, *begin + taking.access.bytes}))
        continue;
      if (other->formula.offset != place.offset || other->access.bytes != taking.access.bytes ||
          !stepOf(*other) || operationOf(*other) != operationOf(taking))
        return;
      counter.updates.push_back(other);
      counter.steps.push_back(*stepOf(*other));
    }
    const TermId slot =
        footprint.walkerOf(*kernel.item).integer(*taking.access.instruction->use_begin());
    slots[slot] =
        &counters.try_emplace({place.object, place.offset}, std::move(counter)).first->second;
  }

  /// Adds `factor` times the term, and returns false if that is not of the form.
  bool add(Form &form, TermId id, std::int64_t factor) const {
    const Term &term = terms.all()[id];
    if (!isIntN(mostFactorBits, factor))
      return false;
    if (const auto slot = slots.find(id); slot != slots.end()) {
      form.scale = factor;
      return !std::exchange(form.counter, slot->second);
    }
    const bool isCounter = term.kind == Term::Kind::Counter;
    if (const std::optional<std::int64_t> most = terms.constantOf(isCounter ? term.a : id)) {
      if (!isIntN(mostFactorBits, *most))
        return false;
      const std::int64_t least = isCounter ? 0 : *most;
      form.rest.begin += std::min(least * factor, *most * factor);
      form.rest.end += std::max(least * factor, *most * factor);
      return true;
    }
    if (isFixed(id))
      return form.fixed[id] += factor, true;
    if (term.kind == Term::Kind::Add)
      return add(form, term.a, factor) && add(form, term.b, factor);
    if (term.kind == Term::Kind::Multiply) {
      const bool isFirst = terms.constantOf(term.a).has_value();
      const std::optional<std::int64_t> by = terms.constantOf(isFirst ? term.a : term.b);
      return by && isIntN(mostFactorBits, *by) &&
             add(form, isFirst ? term.b : term.a, factor * *by);
    }
    return term.kind >= Term::Kind::Signed && term.kind <= Term::Kind::Exact &&
           term.bits >= leastBits && add(form, term.a, factor);
  }

  void prove(ArrayRef<Reach *> reaches) {
    std::optional<Form> all;
    for (const Reach *reach : reaches) {
      Form form;
      form.rest.end = reach->access.bytes;
      if (reach->formula.role != Role::Ordinary || reach->access.bytes == 0 ||
          terms.traitsOf(reach->formula.offset).height > 20 ||
          !add(form, reach->formula.offset, 1) || !form.counter ||
          (all &&
           (all->counter != form.counter || all->scale != form.scale || all->fixed != form.fixed)))
        return;
      if (all)
        form.rest = {std::min(form.rest.begin, all->rest.begin),
                     std::max(form.rest.end, all->rest.end)};
      all = std::move(form);
    }
    if (all->scale == 0)
      return;
    const TermId least = terms.constant(divideCeilSigned(all->rest.size(), std::abs(all->scale)));
    if (any_of(all->counter->steps,
               [&](TermId step) { return terms.less(step, least) == Terms::one; }))
      return;
    for (const auto &[update, step] : zip(all->counter->updates, all->counter->steps))
      if (const TermId broken = terms.both(terms.less(step, least), update->formula.guard);
          broken != Terms::zero)
        footprint.requirements.push_back(
            {nullptr,
             {.broken = broken,
              .first = step,
              .second = least,
              .format =
                  footprint.text("data race on '" + escaped(footprint.nameOf(*reaches.front())) +
                                 "': its counter gives an item %lld slots, and the item uses %lld"),
              .location = update->formula.location},
             ""});
    for (Reach *reach : reaches)
      reach->formula.role = Role::Counted;
    for (Reach *update : all->counter->updates)
      update->formula.role = Role::Counted;
  }

  const KernelIr &kernel;
  Footprint &footprint;
  Terms &terms;
  std::map<AreaId, std::vector<Reach *>> byArea;
  std::map<std::pair<AreaId, TermId>, Counter> counters;
  /// These are the values that the counters return.
  std::map<TermId, const Counter *> slots;
};

} // namespace

void findCountedSlots(const KernelIr &kernel, Footprint &footprint) {
  if (kernel.team.items == 0)
    SlotFinder(kernel, footprint).run();
}

} // namespace gpuc::codegen
