// Lets a failed copy be thrown from the middle of the host's code.
//
// The optimiser has left landing pads only at calls that may throw, and each fits only the state of
// the program at its call. A touch or a flush mostly comes a few loads, stores and branches after a
// launch, though. So if it fails, those stores are taken back, and the error is thrown as if by
// that launch. The host never gets to read what could not be brought back.
//
// A variable says which launch has run last, until the host does what cannot be taken back.
#pragma once

#include "codegen/host/deferral/zones.h"

#include <llvm/ADT/SetVector.h>

namespace gpuc::codegen::deferral {

class Rollback {
public:
  /// Before the zone's calls are rewritten.
  explicit Rollback(const Zone &zone);

  /// Comes last, and changes the touches and flushes that would end the process.
  void apply(llvm::Function &function) const;

private:
  llvm::SetVector<llvm::CallBase *> launches;
  /// Calls that leave nothing for a landing pad to clean up.
  llvm::DenseSet<const llvm::Instruction *> harmless;
};

} // namespace gpuc::codegen::deferral
