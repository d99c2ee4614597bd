#include "codegen/tuning/traffic.h"

#include <llvm/Support/CheckedArithmetic.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using abi::Term;
using Kind = Stride::Kind;

constexpr double usualRounds = 100;

Stride constantStride(std::optional<std::int64_t> bytes) {
  if (!bytes)
    return {Kind::Wide};
  return {*bytes == 0 ? Kind::None : Kind::Constant, *bytes};
}

/// Gives each term's change for a step of `variable`.
class Slopes {
public:
  Slopes(const Terms &measured, std::function<bool(const Term &)> isVariable)
      : terms(measured), isStepped(std::move(isVariable)) {}

  Stride of(TermId id) {
    if (const auto found = known.find(id); found != known.end())
      return found->second;
    const Stride stride = derive(terms.all()[id]);
    return known[id] = stride;
  }

private:
  Stride product(TermId changing, TermId factor) {
    const Stride stride = of(changing);
    const std::optional<std::int64_t> scale = terms.constantOf(factor);
    if (stride.kind != Kind::Constant)
      return stride;
    return scale ? constantStride(checkedMul(stride.bytes, *scale)) : Stride{Kind::Wide};
  }

  Stride derive(const Term &term) {
    if (isStepped(term))
      return {Kind::Constant, 1};
    if (term.kind == Term::Kind::Unknown || term.kind == Term::Kind::Listed)
      return {Kind::Unknown};
    if (term.operandCount() == 0 || term.kind == Term::Kind::Counter)
      return {};
    const Stride a = of(term.a);
    if (term.kind >= Term::Kind::Signed && term.kind <= Term::Kind::Exact)
      return a;
    const Stride b = term.operandCount() > 1 ? of(term.b) : Stride();
    const Kind worst = std::max(a.kind, b.kind);
    if (term.kind == Term::Kind::Add)
      return worst <= Kind::Constant ? constantStride(checkedAdd(a.bytes, b.bytes)) : Stride{worst};
    if (term.kind == Term::Kind::Multiply && (a.kind == Kind::None || b.kind == Kind::None))
      return b.kind == Kind::None ? product(term.a, term.b) : product(term.b, term.a);
    // An index that is clamped or periodic has its usual step nearly everywhere.
    if (term.kind == Term::Kind::Remainder && b.kind == Kind::None)
      return a;
    if (term.kind == Term::Kind::Select)
      return b.kind >= of(term.c).kind ? b : of(term.c);
    return {worst == Kind::None ? Kind::None : Kind::Unknown};
  }

  const Terms &terms;
  std::function<bool(const Term &)> isStepped;
  DenseMap<TermId, Stride> known;
};

SmallVector<Term> countersIn(const Terms &terms, TermId root) {
  SmallVector<Term> counters;
  SmallSetVector<TermId, 16> parts;
  parts.insert(root);
  for (std::size_t k = 0; k < parts.size(); ++k) {
    const Term &term = terms.all()[parts[k]];
    if (term.kind == Term::Kind::Counter)
      counters.push_back(term);
    else if (terms.traitsOf(parts[k]).depth != 0)
      for (unsigned operand = 0; operand < term.operandCount(); ++operand)
        parts.insert(term.operand(operand));
  }
  return counters;
}

} // namespace

std::vector<Traffic> measureTraffic(const KernelIr &kernel, const Footprint &footprint) {
  const Terms &terms = footprint.terms;
  std::vector<Slopes> slopes;
  slopes.reserve(kernel.kernel.rank);
  for (std::int64_t d = 0; d < kernel.kernel.rank; ++d)
    slopes.emplace_back(
        terms, [d](const Term &term) { return term.kind == Term::Kind::Index && term.value == d; });

  std::vector<Traffic> all;
  std::set<std::tuple<RegionId, TermId, bool>> seen;
  for (const Reach &reach : footprint.reaches) {
    const abi::Access &formula = reach.formula;
    if (formula.end != abi::Access::endOfObject || reach.access.bytes == 0 ||
        !seen.emplace(formula.object, formula.offset, formula.writes).second)
      continue;
    Traffic &traffic = all.emplace_back(Traffic{{}, reach.access.bytes, formula.object});
    for (const auto &[d, along] : enumerate(slopes))
      traffic.strides[d] = along.of(formula.offset);
    const SmallVector<Term> counters = countersIn(terms, formula.offset);
    if (counters.empty() && terms.traitsOf(formula.offset).depth != 0)
      traffic.repeats = usualRounds;
    for (const Term &counter : counters) {
      const std::optional<std::int64_t> last = terms.constantOf(counter.a);
      traffic.repeats *=
          last ? std::clamp(static_cast<double>(*last), 1.0, usualRounds) : usualRounds;
      const Stride step =
          Slopes(terms, [&](const Term &term) { return term == counter; }).of(formula.offset);
      const Stride across = traffic.strides[kernel.kernel.rank - 1];
      traffic.slides |= step.kind == Kind::Constant && across.kind == Kind::Constant &&
                        (step.bytes == traffic.bytes || step.bytes == -traffic.bytes) &&
                        across.bytes == traffic.bytes;
    }
  }
  return all;
}

} // namespace gpuc::codegen
