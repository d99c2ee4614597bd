// Names for Nsight, rocprof and other tools that listen to NVTX or ROCTx.
#pragma once

namespace gpuc::runtime {

/// While it lives, an attached tool files what this thread gives the GPU under `name`. Without a
/// tool it does nothing.
class ProfilerRange {
public:
  explicit ProfilerRange(const char *name) : isOpen(isToolAttached()) {
    if (isOpen)
      push(name);
  }
  ~ProfilerRange() {
    if (isOpen)
      pop();
  }
  ProfilerRange(const ProfilerRange &) = delete;
  ProfilerRange &operator=(const ProfilerRange &) = delete;

  static bool isToolAttached();
  /// These two serve a range that is no block of the runtime's own.
  static void push(const char *name);
  static void pop();

private:
  bool isOpen;
};

} // namespace gpuc::runtime
