// The kinds of device that gpuc compiles for.
#pragma once

#include "codegen/ir/target.h"

namespace gpuc::codegen {

extern const Target nvptxTarget, amdgpuTarget, cpuTarget;

/// The first is a GPU.
inline constexpr std::array allTargets{&nvptxTarget, &amdgpuTarget, &cpuTarget};

} // namespace gpuc::codegen
