// The small passes that help to bring the front end's IR into the one form that the analysis reads:
// each kernel is a few flat functions, which call only the C library, markers and recursive
// functions, and all by name.
#pragma once

#include "codegen/ir/device_library.h"
#include "codegen/ir/optimiser.h"

#include <llvm/IR/Module.h>

namespace gpuc::codegen {

/// With `-fno-builtin` or `_FORTIFY_SOURCE`, `memcpy` and its kin arrive as calls.
void recogniseMemoryCalls(llvm::Module &module);

llvm::Error linkStrings(llvm::Module &module, const DeviceLibrary &library, const Target &target);

/// Hides the module's definitions from the outside, and drops the host's start-up code.
void isolate(llvm::Module &module, const Target &target);

/// Makes each access plain to see, and drops hints that name an address without using it.
void exposeAccesses(llvm::Function &function);

/// These two run the `Optimiser`'s methods of the same names.
void simplify(llvm::Function &function, Optimiser &optimiser);
void forwardStores(llvm::Function &function, Optimiser &optimiser);

/// libstdc++ adds to an atomic floating-point number in a compare-and-swap loop, although every
/// target has an instruction for it. This pass gives its helpers bodies that use the instruction.
void useNativeFloatAtomics(llvm::Module &module);

/// `views::iota` of 64-bit integers computes its values with 128 bits, which no footprint follows.
void narrowWideSums(llvm::Function &function);

} // namespace gpuc::codegen
