#include "frontend/kernels/launches.h"

#include "abi/names.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>

namespace gpuc::frontend {
namespace {

using namespace clang;
using KnownAxes = decltype(KernelPlan::knownAxes)::value_type;

std::optional<abi::Axis> axisOf(const APValue &value) {
  const bool isRange = value.isStruct() && value.getStructNumFields() == 2;
  const APValue zero(llvm::APSInt::get(0));
  const APValue &lo = isRange ? value.getStructField(0) : zero;
  const APValue &hi = isRange ? value.getStructField(1) : value;
  constexpr unsigned widest = 60;
  if (!lo.isInt() || !hi.isInt() || !lo.getInt().extend(128).isSignedIntN(widest) ||
      !hi.getInt().extend(128).isSignedIntN(widest))
    return std::nullopt;
  return abi::Axis{lo.getInt().getExtValue(),
                   hi.getInt().getExtValue() - lo.getInt().getExtValue()};
}

unsigned rankOf(const Expr &space) {
  const auto *grid =
      dyn_cast_or_null<ClassTemplateSpecializationDecl>(space.getType()->getAsCXXRecordDecl());
  return grid && grid->getName() == abi::names::grid
             ? grid->getTemplateArgs()[0].getAsIntegral().getZExtValue()
             : 1;
}

/// By name, since `reduce` has overloads.
bool isLaunch(const FunctionDecl &function) {
  const auto *scope = dyn_cast<NamespaceDecl>(function.getDeclContext());
  return scope && scope->getName() == abi::names::library && function.getIdentifier() &&
         llvm::is_contained(abi::names::launches, function.getName());
}

class LaunchFinder : public DynamicRecursiveASTVisitor {
public:
  explicit LaunchFinder(ASTContext &ast) : context(ast) {
    ShouldVisitTemplateInstantiations = true;
  }

  bool VisitCallExpr(CallExpr *call) override {
    const FunctionDecl *callee = call->getDirectCallee();
    if (!callee || !callee->getPrimaryTemplate() || call->isInstantiationDependent() ||
        !isLaunch(*callee))
      return true;
    const CXXRecordDecl *kernel =
        call->getArg(call->getNumArgs() - 1)->getType()->getAsCXXRecordDecl();
    const KnownAxes axes = axesOf(*call->getArg(0));
    if (kernel && llvm::any_of(axes, [](const auto &axis) { return axis.has_value(); }))
      spaces.try_emplace({kernel->getCanonicalDecl(), rankOf(*call->getArg(0))}, axes);
    return true;
  }

  /// The key is a kernel's class and its rank. The first launch of each counts.
  llvm::DenseMap<std::pair<const CXXRecordDecl *, unsigned>, KnownAxes> spaces;

private:
  [[nodiscard]] APValue valueOf(const Expr &expression) const {
    Expr::EvalResult result;
    return expression.EvaluateAsRValue(result, context) ? result.Val : APValue();
  }

  [[nodiscard]] KnownAxes axesOf(const Expr &space) const {
    KnownAxes axes;
    const CXXRecordDecl *type = space.getType()->getAsCXXRecordDecl();
    const APValue whole = valueOf(space);
    if (!type || type->getName() == abi::names::range) {
      axes[0] = axisOf(whole);
    } else if (type->getName() == abi::names::grid && whole.isStruct()) {
      const APValue &ranges = whole.getStructField(0);
      for (unsigned d = 0; d < ranges.getArrayInitializedElts(); ++d)
        axes[d] = axisOf(ranges.getArrayInitializedElt(d));
    } else if (const auto *made = dyn_cast<CXXConstructExpr>(space.IgnoreParenCasts());
               made && type->getName() == abi::names::grid &&
               !made->getConstructor()->isCopyOrMoveConstructor()) {
      for (unsigned d = 0; d < made->getNumArgs(); ++d)
        axes[d] = axisOf(valueOf(*made->getArg(d)));
    }
    return axes;
  }

  ASTContext &context;
};

} // namespace

void findLaunches(const SourceSearch &search, KernelPlan &plan) {
  LaunchFinder finder(search.context);
  for (Decl *decl : search.ownCode)
    finder.TraverseDecl(decl);
  for (auto [kernel, axes] : llvm::zip(search.kernels, plan.knownAxes)) {
    const CXXRecordDecl &closure = closureOf(*kernel);
    axes = finder.spaces.lookup({bodyOf(closure)->getCanonicalDecl(), rankOfClosure(closure)});
  }
}

} // namespace gpuc::frontend
