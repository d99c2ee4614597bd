#include "frontend/kernels/kernel_plan.h"

#include "frontend/kernels/launches.h"
#include "frontend/kernels/openmp_loops.h"
#include "frontend/kernels/standard_calls.h"

#include <clang/AST/ASTContext.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/SmallVectorExtras.h>

namespace gpuc::frontend {

using namespace clang;

KernelPlan planKernels(ASTContext &context, llvm::ArrayRef<Decl *> definitions,
                       llvm::ArrayRef<const FunctionDecl *> kernels,
                       const openmp::Rewrites *openMp) {
  const SourceManager &sources = context.getSourceManager();
  const auto ownCode = llvm::filter_to_vector(definitions, [&](const Decl *decl) {
    return !sources.isInSystemHeader(sources.getExpansionLoc(decl->getLocation()));
  });
  KernelPlan plan;
  plan.knownAxes.resize(kernels.size());
  for (const KernelSource source : {findLaunches, findStandardCalls, findOpenMpLoops})
    source({context, ownCode, kernels, openMp}, plan);
  llvm::sort(plan.offers, [](const Offer &a, const Offer &b) { return a.location < b.location; });
  return plan;
}

} // namespace gpuc::frontend
