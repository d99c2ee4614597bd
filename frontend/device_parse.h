// Parses a source file once more, for the kernels of one target.
//
// A GPU's parse borrows Clang's SYCL device mode, which takes unannotated code and lets host-only
// code parse. Programs see nothing of it: they get the host's macros, as macros.h adjusts them.
#pragma once

#include "frontend/source.h"

namespace gpuc::frontend {

/// Whether the host's own parse will not do for the CPU's kernels.
bool needsCpuParse(const Source &source);

/// This says which functions a parse reads. See skipping.h.
enum class Bodies : std::uint8_t { Likely, All };

/// An empty `triple` stands for the CPU. A parse that has given up returns no module.
Unit runDeviceParse(const Source &source, const std::string &triple, Bodies bodies);

} // namespace gpuc::frontend
