// Writes the parameter of a sequence kernel, which abi/sequence.h describes.
#pragma once

#include "runtime/devices/gpu/gpu_driver.h"

namespace gpuc::runtime {

class SequenceBlock {
public:
  /// All slots of the steps must be filled.
  Shape write(std::span<const Step> steps, std::span<const Strand> strands);
  [[nodiscard]] void *data() { return bytes.data(); }

private:
  /// Returns the place.
  abi::U16 append(const void *data, std::size_t size);
  void listOrders(std::span<const Step> steps, const Strand &strand, std::uint32_t threads,
                  std::uint32_t rounds);

  alignas(abi::stepAlignment) std::array<std::byte, abi::sequenceBytes> bytes{};
  std::size_t used = 0;
  /// These are the places of the steps' parameters.
  std::vector<abi::U16> places;
  std::vector<abi::Order> orders;
};

} // namespace gpuc::runtime
