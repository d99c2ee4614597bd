// Lets an NVIDIA kernel start before the one before it in the stream has quite ended.
//
// From sm_90 on, a launch may ask for that ("programmatic dependent launch"). The card then sets
// up the kernel's blocks while the writes of the last are still on their way, which takes about a
// microsecond off the gap between them, and the driver needs less time too. In return, the kernel
// must wait for those writes itself. In a launch that does not ask, the wait does nothing.
//
// No kernel invites the next one any earlier, with `griddepcontrol.launch_dependents`. That gains
// nothing more, and the next kernel's blocks then crowd onto the multiprocessors that are free
// first: one with few, long blocks takes up to three times as long.
#pragma once

#include <llvm/IR/Module.h>

namespace gpuc::codegen {

/// Puts the wait first in each kernel; false if the processor has none. No optimisation may follow,
/// since LLVM moves the loads of a read-only buffer across anything.
bool awaitEarlierKernels(llvm::Module &module);

} // namespace gpuc::codegen
