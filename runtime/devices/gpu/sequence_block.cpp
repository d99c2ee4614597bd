#include "runtime/devices/gpu/sequence_block.h"

#include "abi/assertion.h"

#include <cstring>

namespace gpuc::runtime {

abi::U16 SequenceBlock::skip(std::size_t size, std::size_t alignment) {
  const std::size_t place = (used + alignment - 1) & -alignment;
  used = place + size;
  GPUC_ASSERT(used <= bytes.size(), "the steps of a sequence fit its parameter");
  return place;
}

abi::U16 SequenceBlock::appendSweeps(std::span<const abi::Sweep> sweeps) {
  sweeps = sweeps.first(std::min(sweeps.size(), (bytes.size() - used) / sizeof(abi::Sweep)));
  const abi::U16 place = skip(sweeps.size_bytes(), alignof(abi::Sweep));
  std::ranges::copy(std::as_bytes(sweeps), bytes.data() + place);
  return place;
}

std::uint32_t SequenceBlock::write(std::span<const Step> steps, std::span<const Strand> strands) {
  const auto put = [&](abi::U16 &place, const auto &value) {
    std::memcpy(&bytes[place], &value, sizeof value);
    place += sizeof value;
  };

  used = 0;
  abi::U16 nextStrand = skip(sizeof(abi::Sequence) + strands.size() * sizeof(abi::Strand), 1);
  const abi::U16 firstStep = skip(steps.size() * sizeof(abi::Step), sizeof(abi::Step));

  abi::U16 nextStep = firstStep;
  for (const Strand &strand : strands) {
    for (const std::uint32_t number : strand.steps) {
      const Launch &launch = steps[number].launch;
      const std::size_t size = fastParameterBytes(*launch.descriptor);
      const abi::U16 parameters = skip(size, abi::stepAlignment);
      std::memcpy(&bytes[parameters], launch.parameters, size);
      put(nextStep, abi::Step{static_cast<abi::U32>(itemCount(launch.space)),
                              static_cast<abi::U16>(launch.kernel), parameters});
    }
  }

  skip(0, sizeof(abi::Sweep));
  put(nextStrand, abi::Sequence{static_cast<abi::U32>(strands.size())});
  abi::Strand last{};
  last.stepsEnd = firstStep;
  std::uint32_t blocks = 0;
  for (const Strand &strand : strands) {
    last = {
        .firstBlock = blocks,
        .blockItems = strand.isSerial ? static_cast<abi::U32>(strand.items) : abi::sequenceThreads,
        .steps = last.stepsEnd,
        .stepsEnd = static_cast<abi::U16>(last.stepsEnd + strand.steps.size() * sizeof(abi::Step)),
        .inputs = appendSweeps(strand.inputs),
        .dead = appendSweeps(strand.dead),
        .deadEnd = static_cast<abi::U16>(used),
        .isSerial = strand.isSerial};
    put(nextStrand, last);
    blocks += divideUp(strand.items, last.blockItems);
  }
  return blocks;
}

} // namespace gpuc::runtime
