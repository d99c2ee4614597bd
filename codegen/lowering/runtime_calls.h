// Ties failures, `printf`, watched accesses and recursion to the control block.
#pragma once

#include "codegen/analysis/slots.h"

#include <llvm/IR/IRBuilder.h>

namespace gpuc::codegen {

/// The last parameters of a recursive function.
enum class Context : std::uint8_t {
  Limits,  ///< The table for bounds checks.
  Control, ///< The control block.
  Frame    ///< An address in the stack's first frame.
};

llvm::Value *contextOf(llvm::Function &recursive, Context which);
void passContext(llvm::CallBase &call, Context which, llvm::Value *value);

/// Gives the kernel its own copies of the recursive functions, which it may share with others.
void copyRecursiveFunctions(KernelIr &kernel);

/// `access` is the address, the size and the index that `Control::watch` takes, or empty.
void createWatch(llvm::IRBuilderBase &builder, const std::string &name, std::uint64_t how,
                 llvm::ArrayRef<llvm::Value *> access = {});

/// Also makes recursion fail before it overflows the stack, and lists the sites in `descriptor`.
void lowerRuntimeCalls(KernelIr &kernel, Slots &slots, abi::Descriptor &descriptor);

/// After that, in a kernel with failures: a 64-bit integer that is 0 if this launch has none.
llvm::Value *loadMayFail(llvm::Function &function, Slots &slots, const abi::Descriptor &descriptor);

} // namespace gpuc::codegen
