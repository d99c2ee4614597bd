// Lets a GPU thread run several neighbouring items, so that it moves 16 bytes at a time.
//
// The group's part of each stream is loaded into registers first and stored last. That does not
// depend on the optimiser's finding adjacent accesses, which a branch or a call between them stops.
#pragma once

#include "codegen/runs.h"

namespace gpuc::codegen {

struct Group {
  /// As `KernelCall::group`; null if the kernel is not coarsened.
  llvm::Function *function = nullptr;
  std::uint32_t items = 1;
  /// As `KernelCall::groupsAtOnce`.
  std::uint32_t atOnce = 1;
  std::vector<Stream> streams;
};

/// Before the checks are inserted. The group has no function yet, and one item and no streams if
/// it is not worth one. `size` counts the instructions that the item has of its own. Atomic updates
/// lose by a group, unless they go to bins.
Group planGroup(const KernelIr &kernel, const Slots &slots, std::vector<Stream> streams,
                std::size_t size, bool allowsUpdates = false);

/// When the item is final.
void buildGroup(const KernelIr &kernel, const abi::Descriptor &descriptor, Group &group);

} // namespace gpuc::codegen
