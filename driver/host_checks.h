// Sets a compile up for the host's half of -fgpuc-check.
#pragma once

namespace clang {
class CompilerInvocation;
} // namespace clang

namespace gpuc::driver {

void addHostChecks(clang::CompilerInvocation &invocation);

} // namespace gpuc::driver
