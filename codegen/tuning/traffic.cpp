#include "codegen/tuning/traffic.h"

namespace gpuc::codegen {
namespace {

using namespace llvm;
using abi::Term;
using Kind = Movement::Kind;

constexpr double usualRounds = 100;

SmallVector<TermId> countersIn(const Terms &terms, TermId root) {
  SmallVector<TermId> counters;
  SmallSetVector<TermId, 16> parts;
  parts.insert(root);
  for (std::size_t k = 0; k < parts.size(); ++k) {
    const Term &term = terms.all()[parts[k]];
    if (term.kind == Term::Kind::Counter)
      counters.push_back(parts[k]);
    else if (terms.traitsOf(parts[k]).depth != 0)
      for (unsigned operand = 0; operand < term.operandCount(); ++operand)
        parts.insert(term.operand(operand));
  }
  return counters;
}

} // namespace

std::vector<Traffic> measureTraffic(const KernelIr &kernel, const Footprint &footprint) {
  const Terms &terms = footprint.terms;

  std::vector<Traffic> all;
  std::set<std::tuple<AreaId, TermId, bool>> seen;
  for (const Reach &reach : footprint.reaches) {
    const abi::Access &formula = reach.formula;
    if (formula.end != abi::Access::endOfObject || reach.access.bytes == 0 ||
        !seen.emplace(formula.object, formula.offset, formula.writes).second)
      continue;
    Traffic &traffic = all.emplace_back(Traffic{{}, reach.access.bytes, formula.object});
    for (std::uint32_t d = 0; d < kernel.kernel.rank; ++d)
      traffic.strides[d] = movementOf(terms, formula.offset, {d});
    const SmallVector<TermId> counters = countersIn(terms, formula.offset);
    if (counters.empty() && terms.traitsOf(formula.offset).depth != 0)
      traffic.repeats = usualRounds;
    for (const TermId counter : counters) {
      const std::optional<std::int64_t> last = terms.constantOf(terms.all()[counter].a);
      traffic.repeats *=
          last ? std::clamp(static_cast<double>(*last), 1.0, usualRounds) : usualRounds;
      const Movement step = movementOf(terms, formula.offset, {std::nullopt, {counter}});
      const Movement across = traffic.strides[kernel.kernel.rank - 1];
      traffic.slides |= step.kind == Kind::Constant && across.kind == Kind::Constant &&
                        (step.bytes == traffic.bytes || step.bytes == -traffic.bytes) &&
                        across.bytes == traffic.bytes;
    }
  }
  return all;
}

} // namespace gpuc::codegen
