// Whether a debugger runs the process.
#pragma once

namespace gpuc::runtime {

/// Returns true if gdb or lldb is attached now. Tracers such as strace do not count.
bool isDebugged();

} // namespace gpuc::runtime
