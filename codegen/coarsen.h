// Lets a GPU thread run several neighbouring items, so that it moves 16 bytes at a time.
//
// The group's part of each stream is loaded into registers first and stored last. That does not
// depend on the optimiser's finding adjacent accesses, which a branch or a call between them stops.
#pragma once

#include "codegen/footprint.h"

namespace gpuc::codegen {

struct Group {
  /// As `KernelCall::group`; null if the kernel is not coarsened.
  llvm::Function *function = nullptr;
  std::uint32_t items = 1;
  std::vector<Stream> streams;
};

Group coarsen(const KernelIr &kernel, const Slots &slots, const Footprint &footprint,
              const bundler::Descriptor &descriptor);

} // namespace gpuc::codegen
