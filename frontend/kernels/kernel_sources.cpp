#include "frontend/kernels/kernel_sources.h"

#include "abi/names.h"
#include "frontend/kernels/launches.h"
#include "frontend/kernels/standard_calls.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/SmallVectorExtras.h>

namespace gpuc::frontend {

using namespace clang;

bool KernelPlan::isOffered(std::size_t kernel) const {
  return llvm::any_of(
      offers, [&](const Offer &offer) { return llvm::is_contained(offer.kernels, kernel); });
}

KernelPlan planKernels(ASTContext &context, llvm::ArrayRef<Decl *> definitions,
                       llvm::ArrayRef<const FunctionDecl *> kernels) {
  const SourceManager &sources = context.getSourceManager();
  const auto ownCode = llvm::filter_to_vector(definitions, [&](const Decl *decl) {
    return !sources.isInSystemHeader(sources.getExpansionLoc(decl->getLocation()));
  });
  KernelPlan plan;
  plan.knownAxes.resize(kernels.size());
  for (const KernelSource source : {findLaunches, findStandardCalls})
    source({context, ownCode, kernels}, plan);
  return plan;
}

const ClassTemplateSpecializationDecl &closureOf(const FunctionDecl &kernel) {
  return *cast<ClassTemplateSpecializationDecl>(
      kernel.getTemplateSpecializationArgs()->get(0).getAsType()->getAsCXXRecordDecl());
}

const CXXRecordDecl *bodyOf(const CXXRecordDecl &closure) {
  return closure.field_begin()->getType()->getPointeeCXXRecordDecl();
}

std::uint32_t rankOfClosure(const CXXRecordDecl &closure) {
  return closure.lookup(&closure.getASTContext().Idents.get(abi::names::rank))
      .find_first<VarDecl>()
      ->evaluateValue()
      ->getInt()
      .getZExtValue();
}

} // namespace gpuc::frontend
