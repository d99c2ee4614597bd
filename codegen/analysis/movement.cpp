#include "codegen/analysis/movement.h"

#include <llvm/Support/CheckedArithmetic.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using abi::Term;
using Kind = Movement::Kind;

Movement byConstant(std::optional<std::int64_t> bytes, bool isExact) {
  if (!bytes)
    return {Kind::Wide};
  return {*bytes == 0 ? Kind::None : Kind::Constant, *bytes, false, isExact};
}

/// Differentiates terms from their operands upwards, and visits each of them once.
struct Differentiator {
  Movement of(TermId id) {
    if (const auto found = known.find(id); found != known.end())
      return found->second;
    Movement movement = derive(id);
    movement.isExact |= movement.kind == Kind::None && !terms.traitsOf(id).hasItem;
    return known[id] = movement;
  }

  Movement product(Movement changing, TermId factor) {
    const std::optional<std::int64_t> scale = terms.constantOf(factor);
    if (changing.kind != Kind::Constant)
      return {changing.kind};
    return byConstant(scale ? checkedMul(changing.bytes, *scale) : std::nullopt, changing.isExact);
  }

  Movement derive(TermId id) {
    const Term &term = terms.all()[id];
    if (term.kind == Term::Kind::Index ? term.value == step.dimension
                                       : is_contained(step.counters, id))
      return {Kind::Constant, 1, true, true};
    if (term.kind == Term::Kind::Unknown || term.kind == Term::Kind::Listed)
      return {Kind::Unknown, 0, term.kind == Term::Kind::Listed && step.dimension};
    if (term.operandCount() == 0 || term.kind == Term::Kind::Counter)
      return {};

    const Movement a = of(term.a);
    // A narrow type folds many indices onto one.
    if (term.kind >= Term::Kind::Signed && term.kind <= Term::Kind::Exact)
      return {a.kind, a.bytes, a.spreads && term.bits >= 32, a.isExact};

    const Movement b = term.operandCount() > 1 ? of(term.b) : Movement();
    const Kind worst = std::max(a.kind, b.kind);
    Movement result{worst == Kind::None ? Kind::None : Kind::Unknown};
    if (term.kind == Term::Kind::Add) {
      result = worst <= Kind::Constant
                   ? byConstant(checkedAdd(a.bytes, b.bytes), a.isExact && b.isExact)
                   : Movement{worst};
    } else if (term.kind == Term::Kind::Multiply && std::min(a.kind, b.kind) == Kind::None) {
      result = b.kind == Kind::None ? product(a, term.b) : product(b, term.a);
    } else if (term.kind == Term::Kind::Remainder && b.kind == Kind::None) {
      // An index that is periodic or clamped has its usual step nearly everywhere.
      result = {a.kind, a.bytes};
    } else if (term.kind == Term::Kind::Select) {
      const Movement usual = b.kind >= of(term.c).kind ? b : of(term.c);
      result = {usual.kind, usual.bytes};
    }
    result.spreads = (term.kind == Term::Kind::Add || term.kind == Term::Kind::Multiply) &&
                     (a.spreads || b.spreads);
    return result;
  }

  const Terms &terms;
  const Step &step;
  DenseMap<TermId, Movement> known{};
};

} // namespace

Movement movementOf(const Terms &terms, TermId offset, const Step &step) {
  return Differentiator{terms, step}.of(offset);
}

} // namespace gpuc::codegen
