#include "codegen/lowering/library_loops.h"

namespace gpuc::codegen {

using namespace llvm;

Error linkLoops(Module &module, const DeviceLibrary &library, const Target &target) {
  Error error = library.link(module, DeviceLibrary::Part::Loops, target);
  keepOnlyEntries(module);
  return error;
}

void inlineLoops(Module &module, Optimiser &optimiser) {
  // Each round makes the calls that the library has through pointers direct, for the next.
  for (int round = 0; round < 2; ++round)
    optimiser.run(module,
                  "always-inline,function(sroa,early-cse,simplifycfg,instsimplify,sroa),globaldce");
}

} // namespace gpuc::codegen
