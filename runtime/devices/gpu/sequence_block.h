// Writes the parameter of a sequence kernel, which abi/sequence.h describes.
#pragma once

#include "runtime/devices/device.h"

namespace gpuc::runtime {

class SequenceBlock {
public:
  /// All slots of the steps must be filled. Returns the number of the grid's blocks.
  std::uint32_t write(std::span<const Step> steps, std::span<const Strand> strands);
  [[nodiscard]] void *data() { return bytes.data(); }

private:
  /// These two return the place of what they add. Sweeps that find no room are left out.
  abi::U16 appendSweeps(std::span<const abi::Sweep> sweeps);
  abi::U16 skip(std::size_t size, std::size_t alignment);

  alignas(abi::stepAlignment) std::array<std::byte, abi::sequenceBytes> bytes{};
  std::size_t used = 0;
};

} // namespace gpuc::runtime
