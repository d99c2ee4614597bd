// Ties failures, `printf`, watched accesses and recursion to the control block.
#pragma once

#include "codegen/analysis/slots.h"
#include "codegen/ir/optimiser.h"

#include <llvm/IR/IRBuilder.h>

namespace gpuc::codegen {

/// Each failure becomes a call of this function of the device library.
inline constexpr llvm::StringLiteral failFunction = "__gpuc_fail";

/// `access` is the address, the size and the index that `Control::watch` takes, or empty.
void createWatch(llvm::IRBuilderBase &builder, const std::string &name, std::uint64_t how,
                 llvm::ArrayRef<llvm::Value *> access = {});

/// Also makes recursion fail before it overflows the stack, and lists the sites in `descriptor`.
void lowerRuntimeCalls(KernelIr &kernel, Slots &slots, abi::Descriptor &descriptor);

/// After that, in a kernel with failures: a 64-bit integer that is 0 if this launch has none.
llvm::Value *loadMayFail(llvm::Function &function, Slots &slots, const abi::Descriptor &descriptor);

/// Cuts items into the pieces of pieces.h, once no pass needs to see them whole.
void cutLargeItems(llvm::Module &module, Optimiser &optimiser);

} // namespace gpuc::codegen
