// Stops the tools that gpuc has started when it is interrupted, so that none of them writes a file
// after the clean-up.
#pragma once

#include <sys/types.h>

namespace gpuc::driver {

/// Replaces LLVM's handlers, so it comes after `InitLLVM`. A signal then stops the main thread's
/// children and each `WatchedTool`, removes the files given to `RemoveFileOnSignal`, and ends gpuc.
void stopToolsOnInterrupt();

/// A child of another thread, for as long as this lives.
class WatchedTool {
public:
  explicit WatchedTool(pid_t process);
  WatchedTool(const WatchedTool &) = delete;
  WatchedTool &operator=(const WatchedTool &) = delete;
  ~WatchedTool();

private:
  pid_t watched;
};

/// Never returns if an interrupt is being handled: the caller would go on to make new files.
void yieldToInterrupt();

} // namespace gpuc::driver
