// The beginning and the end of a `gpuc::profile_scope`.
#pragma once

#include <cstddef>

namespace gpuc::runtime {

void enterScope(const char *name, std::size_t length);
/// Ends the calling thread's innermost scope, if it is in any.
void leaveScope();

} // namespace gpuc::runtime
