#include "frontend/kernels/openmp_loops.h"

#include <llvm/ADT/MapVector.h>

namespace gpuc::frontend {

using namespace clang;

void findOpenMpLoops(const SourceSearch &search, KernelPlan &plan) {
  if (!search.openMp)
    return;
  plan.offloadsOpenMp = true;
  plan.substituted = search.openMp->substituted;
  const std::vector<openmp::Loop> &loops = search.openMp->loops;
  // Each instance of a template has its own offer, and its own lambdas.
  std::vector<llvm::MapVector<const DeclContext *, Offer>> offers(loops.size());
  for (const auto &[number, kernel] : llvm::enumerate(search.kernels)) {
    const CXXRecordDecl &closure = closureOf(*kernel);
    const std::optional<LoopShape> shape = loopShapeOf(closure);
    if (!shape)
      continue;
    Offer &offer = offers[shape->number][bodyOf(closure)->getDeclContext()];
    offer.function = bodyOf(closure);
    if (shape->added == 0)
      offer.kernels.push_back(number);
    else
      offer.widened[shape->added] = number;
  }
  for (auto [loop, instances] : llvm::zip(loops, offers)) {
    if (!loop.refusal.message.empty())
      instances[nullptr].refusal = loop.refusal;
    for (auto &[function, offer] : instances) {
      offer.location = loop.location;
      offer.name = loop.name;
      offer.atRace = loop.sharesCopies ? Offer::AtRace::NoFault : Offer::AtRace::AsWritten;
      plan.offers.push_back(std::move(offer));
    }
  }
}

} // namespace gpuc::frontend
