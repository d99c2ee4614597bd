// Safety rule 5: within the scope of a `gpuc::resident`, the host does not use, resize or destroy
// what it keeps. walk.h says how the uses are found.
#pragma once

#include "frontend/kernels/resident_objects.h"

namespace gpuc::frontend {

/// Reports through Clang's diagnostics. The file must have parsed without errors.
void checkStaleReads(clang::ASTContext &context, const KeptMembers &kept);

} // namespace gpuc::frontend
