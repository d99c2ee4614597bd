#include "frontend/kernels/kernel_plan.h"

#include "frontend/kernels/launches.h"
#include "frontend/kernels/openmp_loops.h"
#include "frontend/kernels/standard_calls.h"
#include "frontend/support/diagnostics.h"

#include <clang/AST/ASTContext.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/SmallVectorExtras.h>

namespace gpuc::frontend {

using namespace clang;

namespace {

/// gpuc's headers write the kernels of an algorithm, and several calls may share one. The launch
/// names such a kernel by its call, unless that lies in a wrapper.
void nameKernels(const SourceManager &sources, llvm::ArrayRef<const FunctionDecl *> kernels,
                 KernelPlan &plan) {
  for (const FunctionDecl *kernel : kernels) {
    const CXXRecordDecl &body = *bodyOf(closureOf(*kernel));
    plan.names.push_back(isWithinLibrary(body) ? KernelName{body.getLocation(), ""}
                                               : nameKernel(body));
  }
  const std::vector<KernelName> plain = plan.names;
  std::map<std::size_t, const Offer *> first;
  for (Offer &offer : plan.offers) {
    KernelName name = offer.function ? nameKernel(*offer.function) : KernelName();
    name.isWrapped |= offer.isPassedOn;
    if (name.isWrapped)
      offer.location = toLocation(sources, name.location);
    offer.name = abi::qualified(offer.name, name.qualifier);
    for (const std::size_t kernel :
         llvm::concat<std::size_t>(offer.kernels, llvm::make_second_range(offer.widened))) {
      const auto [earlier, isNew] = first.try_emplace(kernel, &offer);
      if (isNew && offer.function)
        plan.names[kernel] = name;
      else if (earlier->second->function != offer.function ||
               earlier->second->isPassedOn != offer.isPassedOn)
        plan.names[kernel] = plain[kernel];
    }
  }
}

} // namespace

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
  nameKernels(sources, kernels, plan);
  llvm::sort(plan.offers, [](const Offer &a, const Offer &b) { return a.location < b.location; });
  return plan;
}

} // namespace gpuc::frontend
