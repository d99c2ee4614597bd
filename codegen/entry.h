// Generates the function that the runtime calls, in the same way for every target: it takes the
// parameters that the ABI-lowering table prescribes, puts them in the cells, and hands the kernel
// to the device library's loop or reduction.
#pragma once

#include "codegen/coarsen.h"

namespace gpuc::codegen {

llvm::Function *generateEntry(const KernelIr &kernel, const Slots &slots, const Group &group,
                              const abi::Descriptor &descriptor, abi::Variant variant,
                              const std::string &name);

/// The cells that every entry function of the kernel reads. Call it before `Slots::describe`.
void requireEntryCells(const KernelIr &kernel, Slots &slots);

} // namespace gpuc::codegen
