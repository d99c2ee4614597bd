// Names for Nsight Systems, Nsight Compute and other tools that listen to NVTX.
#pragma once

namespace gpuc::runtime {

/// While it lives, an attached tool files what this thread gives the GPU under `name`. Without a
/// tool it does nothing.
class ProfilerRange {
public:
  explicit ProfilerRange(const char *name);
  ~ProfilerRange();
  ProfilerRange(const ProfilerRange &) = delete;
  ProfilerRange &operator=(const ProfilerRange &) = delete;

private:
  bool isOpen;
};

} // namespace gpuc::runtime
