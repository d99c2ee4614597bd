// Tells the runtime how often a loop will repeat an offer, which its choice of a device needs
// (runtime/launch/choice.h).
#pragma once

#include <llvm/IR/Module.h>

namespace gpuc::codegen {

/// Before each call in a counted loop that leads to an offer, announces how many rounds follow the
/// current one. It comes after the passes that look at the host's calls.
void announceRounds(llvm::Module &host);

} // namespace gpuc::codegen
