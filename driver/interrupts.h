// Stops the tools that gpuc has started when it is interrupted, so that none of them writes a file
// after the clean-up.
#pragma once

#include <atomic>
#include <sys/types.h>

namespace gpuc::driver {

/// Replaces LLVM's handlers, so it comes after `InitLLVM`. A signal then stops the main thread's
/// children and each `WatchedTool`, removes the files given to `RemoveFileOnSignal`, and ends gpuc.
void stopToolsOnInterrupt();

/// A child of another thread, for as long as this lives. It is made before the child is started.
class WatchedTool {
public:
  WatchedTool();
  WatchedTool(const WatchedTool &) = delete;
  WatchedTool &operator=(const WatchedTool &) = delete;
  ~WatchedTool();

  void hasStarted(pid_t process);

private:
  /// Null if too many tools are running.
  std::atomic<pid_t> *watched = nullptr;
};

/// Never returns if an interrupt is being handled: the caller would go on to make new files.
void yieldToInterrupt();

} // namespace gpuc::driver
