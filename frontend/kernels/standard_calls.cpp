#include "frontend/kernels/standard_calls.h"

#include "abi/names.h"
#include "frontend/library/traits.h"
#include "frontend/support/diagnostics.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>

namespace gpuc::frontend {
namespace {

using namespace clang;

bool isWrittenElsewhere(const CXXRecordDecl &function, SourceLocation call) {
  const auto *owner = dyn_cast_or_null<FunctionDecl>(function.getParentFunctionOrMethod());
  if (!function.isLambda() || !owner || !owner->getBody())
    return false;
  const SourceManager &sources = function.getASTContext().getSourceManager();
  const CharSourceRange body = sources.getExpansionRange(owner->getBody()->getSourceRange());
  return !sources.isPointWithin(sources.getExpansionLoc(call), body.getBegin(), body.getEnd());
}

/// Follows the calls from one instance of `run` through gpuc's headers.
class OfferWalker : public DynamicRecursiveASTVisitor {
public:
  OfferWalker(const FunctionDecl &run, const CXXRecordDecl &algorithm) : parallel(algorithm) {
    reached.insert(&run);
  }

  void walk() {
    for (std::size_t k = 0; k < reached.size(); ++k)
      TraverseStmt(reached[k]->getBody());
  }

  bool TraverseLambdaExpr(LambdaExpr *) override { return true; }

  bool VisitCallExpr(CallExpr *call) override {
    const FunctionDecl *callee = call->getDirectCallee();
    if (!callee || !(isWithinLibrary(*callee) || callee->getDeclContext() == &parallel))
      return true;
    if (callee->getIdentifier() && callee->getName() == abi::names::standardStay)
      refusal = cast<StringLiteral>(call->getArg(1)->IgnoreImpCasts())->getString();
    reached.insert(callee);
    return true;
  }

  llvm::SetVector<const FunctionDecl *> reached;
  std::string refusal;

private:
  const CXXRecordDecl &parallel;
};

/// For each instance of an overload, where the program's own code calls it.
class OverloadUses : public DynamicRecursiveASTVisitor {
public:
  OverloadUses() { ShouldVisitTemplateInstantiations = true; }

  bool VisitCallExpr(CallExpr *call) override {
    if (auto *const found = places.find(call->getDirectCallee()); found != places.end())
      found->second.insert(call->getBeginLoc());
    return true;
  }

  llvm::MapVector<const FunctionDecl *, llvm::SetVector<SourceLocation>> places;
};

} // namespace

void findStandardCalls(const SourceSearch &search, KernelPlan &plan) {
  const auto *run = dyn_cast_or_null<FunctionTemplateDecl>(
      findInLibrary(search.context, abi::names::standardRun));
  if (!run || run->specializations().empty())
    return;
  OverloadUses calls;
  std::vector<Offer> offers;
  for (const FunctionDecl *instance : run->specializations()) {
    if (!instance->hasBody())
      continue;
    const CXXRecordDecl &algorithm =
        *instance->getTemplateSpecializationArgs()->get(2).getAsType()->getAsCXXRecordDecl();
    const auto *overload = cast<FunctionDecl>(algorithm.getDeclContext());
    OfferWalker walker(*instance, algorithm);
    walker.walk();
    Offer &offer = offers.emplace_back(
        Offer{{}, "std::" + overload->getNameAsString(), {}, {{}, walker.refusal, {}}});
    offer.function = lastOwnFunction(overload->getTemplateSpecializationArgs()->asArray());
    for (const auto &[number, kernel] : llvm::enumerate(search.kernels))
      if (walker.reached.contains(kernel))
        offer.kernels.push_back(number);
    calls.places[overload];
  }
  for (Decl *decl : search.ownCode)
    calls.TraverseDecl(decl);
  for (auto [offer, found] : llvm::zip(offers, calls.places)) {
    if (found.second.empty())
      found.second.insert(found.first->getPointOfInstantiation());
    for (const SourceLocation place : found.second) {
      offer.location = toLocation(search.context.getSourceManager(), place);
      offer.isPassedOn = offer.function && isWrittenElsewhere(*offer.function, place);
      plan.offers.push_back(offer);
    }
  }
}

} // namespace gpuc::frontend
