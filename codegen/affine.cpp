#include "codegen/affine.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/Operator.h>
#include <llvm/Support/SaveAndRestore.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using Kind = bundler::Term::Kind;
using Form = AffineWalker::Form;

constexpr unsigned deepestExpression = 256;

std::int64_t wrappingSum(std::uint64_t a, std::uint64_t b) {
  return static_cast<std::int64_t>(a + b);
}
std::int64_t wrappingProduct(std::uint64_t a, std::uint64_t b) {
  return static_cast<std::int64_t>(a * b);
}

bool isInvariant(const Form &form) {
  return all_of(form.value.steps, [](std::uint32_t step) { return step == 0; });
}

} // namespace

AffineWalker::AffineWalker(const KernelIr &analysed, const Slots &parameters)
    : kernel(analysed), slots(parameters) {
  term(Kind::Constant, 0);
  constexpr unsigned firstIndex = 2;
  for (unsigned d = 0; d < kernel.kernel.rank; ++d) {
    Form index = invariant(0);
    index.value.steps[d] = term(Kind::Constant, 1);
    known[kernel.item->getArg(firstIndex + d)] = index;
  }
}

std::optional<std::int64_t> AffineWalker::constantOf(std::uint32_t term) const {
  return terms[term].kind == Kind::Constant ? std::optional(terms[term].a) : std::nullopt;
}

std::uint32_t AffineWalker::term(Kind kind, std::int64_t a, std::int64_t b) {
  if (kind == Kind::Add || kind == Kind::Multiply) {
    const bool adds = kind == Kind::Add;
    if (constantOf(b) || (!constantOf(a) && b < a))
      std::swap(a, b);
    if (constantOf(a) && constantOf(b))
      return term(Kind::Constant, (adds ? wrappingSum : wrappingProduct)(terms[a].a, terms[b].a));
    if (constantOf(a) == (adds ? 0 : 1))
      return b;
    if (a == 0)
      return 0;
  }
  const auto [entry, isNew] = numbers.try_emplace({kind, a, b}, terms.size());
  if (isNew)
    terms.push_back(entry->first);
  return entry->second;
}

Form AffineWalker::invariant(std::uint32_t base, std::int64_t constant) const {
  return {{constant, base, std::vector<std::uint32_t>(kernel.kernel.rank)}, {}};
}

std::uint32_t AffineWalker::whole(const Form &form) {
  return term(Kind::Add, form.value.base, term(Kind::Constant, form.value.constant));
}

Form AffineWalker::sum(Form a, const Form &b) {
  a.value.constant = wrappingSum(a.value.constant, b.value.constant);
  a.value.base = term(Kind::Add, a.value.base, b.value.base);
  for (auto [step, other] : zip(a.value.steps, b.value.steps))
    step = term(Kind::Add, step, other);
  a.fits.insert(b.fits.begin(), b.fits.end());
  return a;
}

std::optional<Form> AffineWalker::product(Form a, Form b) {
  if (!isInvariant(b) || (isInvariant(a) && a.value.base == 0))
    std::swap(a, b);
  if (!isInvariant(b))
    return std::nullopt;
  const std::uint32_t factor = whole(b);
  if (const std::optional<std::int64_t> number = constantOf(factor)) {
    a.value.constant = wrappingProduct(a.value.constant, *number);
  } else {
    a.value.base = whole(a);
    a.value.constant = 0;
  }
  a.value.base = term(Kind::Multiply, a.value.base, factor);
  for (std::uint32_t &step : a.value.steps)
    step = term(Kind::Multiply, step, factor);
  a.fits.insert(b.fits.begin(), b.fits.end());
  return a;
}

Form AffineWalker::widened(Form narrow, unsigned bits, bool isSigned) {
  if (bits >= 64)
    return narrow;
  if (isInvariant(narrow))
    narrow.value =
        invariant(term(isSigned ? Kind::SignExtend : Kind::ZeroExtend, whole(narrow), bits)).value;
  else
    narrow.fits.insert({narrow.value, static_cast<std::uint8_t>(bits), isSigned});
  return narrow;
}

std::optional<Form> AffineWalker::integer(const Value *value) {
  if (!value->getType()->isIntegerTy() || value->getType()->getIntegerBitWidth() > 64)
    return std::nullopt;
  if (const auto *constant = dyn_cast<ConstantInt>(value))
    return invariant(0, constant->getSExtValue());
  if (const auto found = known.find(value); found != known.end())
    return found->second;
  const auto *instruction = dyn_cast<Instruction>(value);
  const SaveAndRestore deeper(depth, depth + 1);
  const std::optional<Form> form =
      instruction && depth < deepestExpression ? derive(*instruction) : std::nullopt;
  return known[value] = form;
}

/// As in a vector's `size()`.
std::optional<Form> AffineWalker::distance(const Instruction &subtraction) {
  const auto operand = [&](unsigned k) {
    const auto *number = dyn_cast<PtrToIntInst>(subtraction.getOperand(k));
    return number ? address(number->getPointerOperand()) : std::nullopt;
  };
  const std::optional<Address> end = operand(0);
  const std::optional<Address> begin = operand(1);
  if (!end || !begin || end->cell != begin->cell)
    return std::nullopt;
  return sum(end->offset, *product(begin->offset, invariant(0, -1)));
}

std::optional<Form> AffineWalker::derive(const Instruction &instruction) {
  if (const std::optional<std::uint32_t> cell = slots.cellOf(&instruction))
    return invariant(term(Kind::Parameter, *cell, slots.cells[*cell].slot.bytes));
  if (!isa<BinaryOperator, CastInst>(instruction))
    return std::nullopt;
  const unsigned opcode = instruction.getOpcode();
  std::optional<Form> left = integer(instruction.getOperand(0));
  if (!left)
    return opcode == Instruction::Sub ? distance(instruction) : std::nullopt;
  const unsigned bits = instruction.getOperand(0)->getType()->getIntegerBitWidth();
  if (opcode == Instruction::Trunc)
    return left;
  if (opcode == Instruction::SExt || opcode == Instruction::ZExt)
    return widened(*left, bits, opcode == Instruction::SExt);
  const std::optional<Form> right =
      isa<BinaryOperator>(instruction) ? integer(instruction.getOperand(1)) : std::nullopt;
  if (!right)
    return std::nullopt;

  const auto *constant = dyn_cast<ConstantInt>(instruction.getOperand(1));
  if (opcode == Instruction::Add)
    return sum(*left, *right);
  if (opcode == Instruction::Sub)
    return sum(*left, *product(*right, invariant(0, -1)));
  if (opcode == Instruction::Mul)
    return product(*left, *right);
  if (opcode == Instruction::Shl && constant && constant->getValue().ult(bits))
    return product(*left,
                   invariant(0, static_cast<std::int64_t>(1ULL << constant->getZExtValue())));
  if (opcode == Instruction::SDiv && instruction.isExact() && isInvariant(*left) && constant &&
      constant->getValue().isStrictlyPositive() && constant->getValue().isPowerOf2()) {
    Form quotient = widened(*left, bits, true);
    quotient.value =
        invariant(term(Kind::ShiftRight, whole(quotient), constant->getValue().logBase2())).value;
    return quotient;
  }
  return std::nullopt;
}

std::optional<AffineWalker::Address> AffineWalker::address(const Value *pointer) {
  if (const std::optional<std::uint32_t> cell = slots.cellOf(pointer))
    return Address{*cell, invariant(0)};
  const auto *gep = dyn_cast<GetElementPtrInst>(pointer);
  const SaveAndRestore deeper(depth, depth + 1);
  std::optional<Address> result =
      gep && depth < deepestExpression ? address(gep->getPointerOperand()) : std::nullopt;
  SmallMapVector<Value *, APInt, 4> indices;
  APInt constant(64, 0);
  if (!result || !gep->collectOffset(gep->getDataLayout(), 64, indices, constant))
    return std::nullopt;
  result->offset = sum(result->offset, invariant(0, constant.getSExtValue()));
  for (const auto &[index, scale] : indices) {
    const std::optional<Form> form = integer(index);
    if (!form)
      return std::nullopt;
    result->offset =
        sum(result->offset, *product(widened(*form, index->getType()->getIntegerBitWidth(), true),
                                     invariant(0, scale.getSExtValue())));
  }
  return result;
}

} // namespace gpuc::codegen
