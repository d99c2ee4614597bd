// Keeps the loops without launches that lie in a zone about as fast as they were.
#pragma once

#include "codegen/host/deferral/runtime_interface.h"
#include "codegen/host/deferral/zones.h"
#include "codegen/ir/loops.h"

namespace gpuc::codegen::deferral {

class HostLoops {
public:
  /// Gives the function's loops the form that the rest needs, so it precedes finding the zone.
  explicit HostLoops(llvm::Function &host);

  /// Replaces the touches of accesses that step through memory by one before the loop.
  void hoist(std::vector<Touch> &touches, const Zone &zone);

  /// Gives each loop that still has work in it a plain copy, which runs when nothing is deferred.
  /// The loops' analyses end here.
  void addPlainCopies(llvm::ArrayRef<Touch> touches, const Zone &zone, RuntimeInterface &runtime);

private:
  struct Sweep;

  std::optional<Sweep> sweepOf(const Touch &touch, const llvm::Loop &outermost);
  Touch touchFor(const Sweep &sweep);

  Loops loops;
};

} // namespace gpuc::codegen::deferral
