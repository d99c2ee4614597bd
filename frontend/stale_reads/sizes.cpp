#include "frontend/stale_reads/sizes.h"

#include "frontend/stale_reads/library.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/ExprCXX.h>

namespace gpuc::frontend {

using namespace clang;

namespace {

const BinaryOperator *asLessThan(const Stmt *condition) {
  const auto *test = dyn_cast_or_null<BinaryOperator>(condition);
  return test && test->getOpcode() == BO_LT && isa<DeclRefExpr>(test->getLHS()->IgnoreParenCasts())
             ? test
             : nullptr;
}

} // namespace

Size Sizes::of(const Expr &integer) {
  const Expr *bare = integer.IgnoreParenCasts();
  if (!bare->getType()->isIntegerType())
    return {1, llvm::hash_value(bare)};
  if (Expr::EvalResult result; bare->EvaluateAsInt(result, context))
    return {result.Val.getInt().extOrTrunc(64).getZExtValue()};
  if (const auto *product = dyn_cast<BinaryOperator>(bare);
      product && product->getOpcode() == BO_Mul)
    return of(*product->getLHS()) * of(*product->getRHS());
  if (const auto *name = dyn_cast<DeclRefExpr>(bare); name && constants.contains(name->getDecl()))
    return constants[name->getDecl()];
  if (const auto *call = dyn_cast<CXXMemberCallExpr>(bare)) {
    const CXXMethodDecl *method = call->getMethodDecl();
    if (method && method->getIdentifier() && method->getName() == "size" &&
        shapeOf(call->getObjectType()) != Shape::Plain)
      if (const Value elements = findElements(*call->getImplicitObjectArgument()); elements.only())
        return lengthOf(*elements.only());
  }
  llvm::FoldingSetNodeID text;
  bare->Profile(text, context, true);
  return {1, llvm::hash_combine(text.ComputeHash(), hashOfVersions(*bare))};
}

std::uint64_t Sizes::hashOfVersions(const Stmt &node) const {
  const auto versionOf = [&](const void *root) {
    const auto found = versions.find(root);
    return found == versions.end() ? nullptr : found->second;
  };
  // Two calls that look alike may give different numbers.
  llvm::hash_code hash = llvm::hash_value(isa<CallExpr>(node) ? &node : nullptr);
  if (const auto *name = dyn_cast<DeclRefExpr>(&node))
    hash = llvm::hash_value(versionOf(name->getDecl()->getCanonicalDecl()));
  else if (isa<CXXThisExpr>(node))
    hash = llvm::hash_value(versionOf(nullptr));
  for (const Stmt *child : node.children())
    if (child)
      hash = llvm::hash_combine(hash, hashOfVersions(*child));
  return hash;
}

Size Sizes::lengthOf(const Place &elements) const {
  if (const auto found = lengths.find(elements); found != lengths.end())
    return found->second;
  llvm::hash_code hash = llvm::hash_value(elements.root);
  for (const Step &step : elements.steps)
    hash = llvm::hash_combine(hash, step.kind, step.id, step.first);
  return {1, hash};
}

Step Sizes::index(const Expr &integer) {
  const Size value = of(integer);
  if (value.known())
    return {Step::Kind::Element, 0, value.known()};
  Step step{Step::Kind::Element, value.hash()};
  const auto *difference = dyn_cast<BinaryOperator>(integer.IgnoreParenCasts());
  if (const auto found = limits.find(value.hash()); found != limits.end())
    step.limit = found->second;
  else if (difference && difference->getOpcode() == BO_Sub &&
           of(*difference->getRHS()).known() == 1)
    step.limit = of(*difference->getLHS()).hash();
  return step;
}

void Sizes::noteCounter(const Stmt *condition) {
  if (const BinaryOperator *test = asLessThan(condition))
    limits[of(*test->getLHS()).hash()] = of(*test->getRHS()).hash();
}

void Sizes::forgetCounter(const Stmt *condition) {
  if (const BinaryOperator *test = asLessThan(condition))
    std::erase_if(limits, [bound = of(*test->getRHS()).hash()](const auto &entry) {
      return entry.second == bound;
    });
}

void Sizes::noteConstant(const VarDecl &variable) {
  constants[&variable] = of(*variable.getInit());
}

void Sizes::noteChange(const Value &changed, const Expr &cause) {
  for (const Place &place : changed.places) {
    versions[place.root] = &cause;
    std::erase_if(lengths, [&](const auto &entry) {
      return place != entry.first && place.owns(entry.first);
    });
  }
}

} // namespace gpuc::frontend
