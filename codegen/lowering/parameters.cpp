#include "codegen/lowering/parameters.h"

#include <llvm/Transforms/Utils/Local.h>

namespace gpuc::codegen {

using namespace llvm;
using abi::Slot;

void dropDeadCode(const KernelIr &kernel) {
  auto all = to_vector_of<WeakTrackingVH>(kernel.instructions());
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(all);
}

void layOutParameters(KernelIr &kernel, Slots &slots, abi::Descriptor &descriptor) {
  for (Function *function : kernel.functions)
    if (kernel.isRoot(function))
      function->addFnAttr(Attribute::AlwaysInline);
  // Every entry function reads these cells.
  for (std::uint32_t d = 0; d < kernel.kernel.rank; ++d)
    for (const Slot::Kind kind : {Slot::Kind::Lower, Slot::Kind::Count})
      slots.require(SlotKind::Int64, {.kind = kind, .source = d});
  if (kernel.combine && kernel.target.isGpu)
    slots.require(SlotKind::Address, {.kind = Slot::Kind::Control});
  slots.describe(descriptor);
  if (descriptor.parameterBytes > parameterLimit)
    kernel.errors.push_back(
        {kernel.kernel.location,
         "the kernel uses too many separate buffers to check their bounds; keep the "
         "data in fewer vectors, or compile with -fno-gpuc-bounds",
         {}});
}

} // namespace gpuc::codegen
