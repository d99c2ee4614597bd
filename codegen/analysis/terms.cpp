#include "codegen/analysis/terms.h"

#include <llvm/Support/CheckedArithmetic.h>

namespace gpuc::codegen {

using namespace llvm;
using abi::Term;

Terms::Terms() {
  constant(0);
  constant(1);
}

std::optional<std::int64_t> Terms::constantOf(TermId term) const {
  return terms[term].kind == Kind::Constant ? std::optional(terms[term].value) : std::nullopt;
}

std::optional<TermId> Terms::foldArithmetic(const Term &term) {
  const std::optional<std::int64_t> a = constantOf(term.a);
  const std::optional<std::int64_t> b = constantOf(term.b);
  const bool adds = term.kind == Kind::Add;
  if (a && b)
    if (const auto result = adds ? checkedAdd(*a, *b) : checkedMul(*a, *b))
      return constant(*result);
  if (a == (adds ? 0 : 1))
    return term.b;
  if (b == (adds ? 0 : 1))
    return term.a;
  return !adds && (a == 0 || b == 0) ? std::optional(zero) : std::nullopt;
}

std::optional<TermId> Terms::foldWrap(const Term &term) {
  const Term inner = terms[term.a];
  const bool isSigned = term.kind != Kind::Unsigned;
  if (inner.kind == Kind::Constant) {
    if (isSigned ? isIntN(term.bits, inner.value)
                 : inner.value >= 0 && isUIntN(term.bits, inner.value))
      return term.a;
    return std::nullopt;
  }
  const bool hasType = inner.kind == Kind::Signed || inner.kind == Kind::Exact ||
                       inner.kind == Kind::Input || inner.kind == Kind::Unknown ||
                       inner.kind == Kind::Uniform;
  if ((hasType && isSigned && inner.bits <= term.bits) ||
      (inner.kind == Kind::Unsigned && inner.bits + (isSigned ? 1 : 0) <= term.bits))
    return term.a;
  if ((inner.kind == Kind::Signed || inner.kind == Kind::Unsigned) && term.kind != Kind::Exact &&
      inner.bits >= term.bits)
    return wrap(inner.a, term.bits, isSigned);
  return std::nullopt;
}

bool Terms::areOpposite(TermId a, TermId b) const {
  return (terms[a].kind == Kind::Not && terms[a].a == b) ||
         (terms[b].kind == Kind::Not && terms[b].a == a);
}

std::optional<TermId> Terms::foldCondition(const Term &term) {
  const std::optional<std::int64_t> a = constantOf(term.a);
  const std::optional<std::int64_t> b = constantOf(term.b);
  switch (term.kind) {
  case Kind::Not:
    if (a)
      return term.a == zero ? one : zero;
    return terms[term.a].kind == Kind::Not ? std::optional(terms[term.a].a) : std::nullopt;
  case Kind::Less:
  case Kind::Equal:
    if (term.a == term.b)
      return term.kind == Kind::Equal ? one : zero;
    if (a && b)
      return term.kind == Kind::Less && *a < *b ? one : zero;
    return std::nullopt;
  case Kind::And:
  case Kind::Or: {
    const TermId neutral = term.kind == Kind::And ? one : zero;
    if (term.a == neutral || term.a == term.b)
      return term.b;
    if (term.b == neutral)
      return term.a;
    return a || b || areOpposite(term.a, term.b) ? std::optional(one - neutral) : std::nullopt;
  }
  case Kind::Select:
    if (a || term.b == term.c)
      return term.a == zero ? term.c : term.b;
    return std::nullopt;
  default:
    return std::nullopt;
  }
}

TermId Terms::make(Term term) {
  const bool isArithmetic = term.kind == Kind::Add || term.kind == Kind::Multiply;
  const bool isWrap =
      term.kind == Kind::Signed || term.kind == Kind::Unsigned || term.kind == Kind::Exact;
  if (isArithmetic && term.b < term.a)
    std::swap(term.a, term.b);
  if (term.kind == Kind::Quotient && term.b == one)
    return term.a;
  if (term.kind >= Kind::Signed)
    if (const std::optional<TermId> folded = isArithmetic ? foldArithmetic(term)
                                             : isWrap     ? foldWrap(term)
                                                          : foldCondition(term))
      return *folded;

  const auto [entry, isNew] = numbers.try_emplace(term, terms.size());
  if (!isNew)
    return entry->second;
  Traits own;
  for (unsigned k = 0; k < term.operandCount(); ++k) {
    const Traits &operand = traits[term.operand(k)];
    own.hasItem |= operand.hasItem;
    own.hasInput |= operand.hasInput;
    own.hasData |= operand.hasData;
    own.isIntricate |= operand.isIntricate;
    own.hasUnknown |= operand.hasUnknown;
    own.dependsOnLaunch |= isArithmetic || isWrap ? operand.dependsOnLaunch : operand.hasInput;
    own.depth = std::max(own.depth, operand.depth);
    own.height = std::max(own.height, operand.height + 1);
  }
  own.hasItem |= term.kind == Kind::Index || term.kind == Kind::Listed;
  own.hasInput |= term.kind == Kind::Input;
  own.hasUnknown |= term.kind == Kind::Unknown || term.kind == Kind::Uniform ||
                    (term.kind == Kind::UpTo && constantOf(term.a) == abi::mostIterations);
  own.hasData |= own.hasUnknown || term.kind == Kind::UpTo;
  const auto changes = [&](TermId each) { return traits[each].hasItem || traits[each].depth != 0; };
  if (term.kind == Kind::Multiply)
    own.isIntricate |= changes(term.a) && changes(term.b);
  else if (is_contained({Kind::Quotient, Kind::Remainder, Kind::BitAnd, Kind::Power}, term.kind))
    own.isIntricate |= changes(term.a) || changes(term.b);
  own.isIntricate |= term.kind == Kind::Listed;
  if (term.kind == Kind::Counter)
    own.depth = term.value;
  terms.push_back(term);
  traits.push_back(own);
  return entry->second;
}

TermId Terms::input(Input source) {
  return make({.kind = Kind::Input,
               .bits = static_cast<std::uint8_t>(8 * source.bytes),
               .value = inputs.insert(source) - 1});
}

TermId Terms::unknown(unsigned bits, unsigned depth, bool isUniform) {
  const TermId term = make({.kind = isUniform ? Kind::Uniform : Kind::Unknown,
                            .bits = static_cast<std::uint8_t>(bits),
                            .value = static_cast<std::int64_t>(terms.size())});
  traits[term].depth = isUniform ? 0 : depth;
  return term;
}

TermId Terms::unknownCondition(unsigned depth, bool isUniform) {
  return less(unknown(1, depth, isUniform), zero);
}

TermId Terms::upTo(TermId limit, unsigned depth) {
  const TermId term =
      make({.kind = Kind::UpTo, .a = limit, .value = static_cast<std::int64_t>(terms.size())});
  traits[term].depth = std::max(depth, traits[limit].depth);
  return term;
}

TermId Terms::wrap(TermId a, unsigned bits, bool isSigned) {
  return make({isSigned ? Kind::Signed : Kind::Unsigned, static_cast<std::uint8_t>(bits), a});
}

TermId Terms::exact(TermId a, unsigned bits) {
  return make({Kind::Exact, static_cast<std::uint8_t>(bits), a});
}

TermId Terms::substitute(TermId term, TermId from, TermId to) {
  if (term == from)
    return to;
  if (term < from || traits[term].depth < traits[from].depth)
    return term;
  if (const auto known = substitutions.find({term, from, to}); known != substitutions.end())
    return known->second;
  Term changed = terms[term];
  for (unsigned k = 0; k < changed.operandCount(); ++k)
    changed.operand(k) = substitute(changed.operand(k), from, to);
  const TermId result = make(changed);
  if (changed.kind == Kind::UpTo)
    traits[result].depth = traits[term].depth;
  return substitutions[{term, from, to}] = result;
}

TermId Terms::withoutData(TermId condition, bool truth) {
  if (!traits[condition].hasData)
    return condition;
  if (const auto known = relaxed.find({condition, truth}); known != relaxed.end())
    return known->second;
  const Term term = terms[condition];
  TermId result = truth ? one : zero;
  if (term.kind == Kind::Not) {
    result = invert(withoutData(term.a, !truth));
  } else if (term.kind == Kind::And || term.kind == Kind::Or) {
    const TermId first = withoutData(term.a, truth);
    result = make(term.kind, first, withoutData(term.b, truth));
  }
  return relaxed[{condition, truth}] = result;
}

Terms::Sum Terms::unwrapped(TermId term, bool isExact) const {
  // Operands come before their users, so the latest open term has all of its factor. The
  // arithmetic is modulo 2^64, like that of addresses.
  std::map<TermId, std::uint64_t> open{{term, 1}};
  Sum sum;
  while (!open.empty()) {
    const auto [next, factor] = *open.rbegin();
    open.erase(next);
    const Term &node = terms[next];
    if (node.kind == Kind::Constant) {
      sum.constant = static_cast<std::int64_t>(sum.constant + factor * node.value);
    } else if (node.kind == Kind::Add) {
      open[node.a] += factor;
      open[node.b] += factor;
    } else if (node.kind == Kind::Multiply && constantOf(node.a)) {
      open[node.b] += factor * terms[node.a].value;
    } else if (node.kind == Kind::Multiply && constantOf(node.b)) {
      open[node.a] += factor * terms[node.b].value;
    } else if (node.kind >= Kind::Signed && node.kind <= Kind::Exact &&
               (isExact ? node.bits == 64 : traits[next].hasItem)) {
      open[node.a] += factor;
    } else if (factor != 0) {
      sum.parts[next] = static_cast<std::int64_t>(factor);
    }
  }
  return sum;
}

} // namespace gpuc::codegen
