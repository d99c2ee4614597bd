#include "runtime/devices/gpu/sequence_block.h"

#include "abi/assertion.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace gpuc::runtime {

abi::U16 SequenceBlock::append(const void *data, std::size_t size) {
  GPUC_ASSERT(used + size <= bytes.size(), "the steps of a sequence fit its parameter");
  std::memcpy(&bytes[used], data, size);
  return std::exchange(used, used + size);
}

void SequenceBlock::listOrders(std::span<const Step> steps, const Strand &strand,
                               std::uint32_t threads, std::uint32_t rounds) {
  const auto add = [&](std::uint32_t step, std::uint32_t round) {
    const Launch &launch = steps[step].launch;
    if (const auto items = static_cast<abi::U32>(itemCount(launch.space)); round * threads < items)
      orders.push_back({items, static_cast<abi::U8>(launch.kernel),
                        static_cast<abi::U8>(places[step] / abi::stepAlignment),
                        static_cast<abi::U8>(round * threads / abi::skipItems)});
  };
  orders.clear();
  for (const std::uint32_t step : strand.steps) {
    for (std::uint32_t round = 0; round < rounds; ++round)
      add(step, round);
    if (strand.isSerial)
      orders.back().sequel = abi::Order::Barrier;
  }
  orders.back().sequel = abi::Order::End;
}

Shape SequenceBlock::write(std::span<const Step> steps, std::span<const Strand> strands) {
  const abi::Sequence header{strands.size()};
  std::memcpy(bytes.data(), &header, sizeof header);
  used = sizeof header + strands.size() * roomOfStrand;
  std::size_t spare = bytes.size() - used - abi::stepAlignment;
  const auto align = [&] {
    while (used % abi::stepAlignment != 0)
      bytes[used++] = {};
  };
  places.clear();
  align();
  for (const Step &step : steps) {
    places.push_back(append(step.launch.parameters, fastParameterBytes(*step.launch.descriptor)));
    align();
    spare -= roomOfStep(*step.launch.descriptor);
  }

  const std::uint32_t threads =
      std::ranges::any_of(strands, &Strand::isSerial) ? abi::mostSequenceThreads : abi::skipItems;
  Shape shape{.blocks = {0, 1, 1}, .threads = {threads, 1, 1}};
  for (const Strand &strand : strands) {
    const std::uint32_t rounds = strand.isSerial ? divideUp(strand.items, threads) : 1;
    const std::size_t sweeps = std::min(strand.inputs.size(), spare / sizeof(abi::Sweep));
    for (const abi::Sweep &sweep : std::span(strand.inputs).first(sweeps))
      append(&sweep, sizeof sweep);
    spare -= sweeps * sizeof(abi::Sweep);
    listOrders(steps, strand, threads, rounds);
    const abi::Strand own{
        shape.blocks[0], append(orders.data(), orders.size() * sizeof(abi::Order)),
        static_cast<abi::U8>(rounds * threads / abi::skipItems), static_cast<abi::U8>(sweeps)};
    std::memcpy(&bytes[sizeof header + (&strand - strands.data()) * sizeof own], &own, sizeof own);
    shape.blocks[0] += divideUp(strand.items, std::int64_t{rounds} * threads);
  }
  return shape;
}

} // namespace gpuc::runtime
