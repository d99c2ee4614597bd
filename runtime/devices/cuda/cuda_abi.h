// What the runtime copies from `cuda.h`, so that it builds without that header. A test compares
// them.
#pragma once

#include <array>
#include <cstdint>

namespace gpuc::runtime::cuda {

inline constexpr int stubLibraryStatus = 34, destroyedContextStatus = 709;
inline constexpr int localBytesAttribute = 3, scratchBytesAttribute = 8;
inline constexpr int memoryTypeAttribute = 2;
inline constexpr unsigned hostMemoryType = 1;
inline constexpr int errorLogOption = 5, errorLogBytesOption = 6;

enum DeviceAttribute : int {
  MaxBlocksX = 5,
  MaxBlocksY = 6,
  MaxBlocksZ = 7,
  Multiprocessors = 16,
  MemoryKilohertz = 36,
  MemoryBusBits = 37,
  MajorVersion = 75,
  MinorVersion = 76,
  MaxScratchBytes = 97,
};

/// `CUlaunchAttribute`, as `CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION` with the
/// value 1.
struct EarlyStart {
  int attribute = 6;
  alignas(8) std::array<int, 16> value{1};
};

/// `CUlaunchConfig`.
struct LaunchSettings {
  std::array<std::uint32_t, 3> blocks;
  std::array<std::uint32_t, 3> threads;
  unsigned scratchBytes;
  void *stream;
  EarlyStart *attributes;
  unsigned attributeCount;
};

} // namespace gpuc::runtime::cuda
