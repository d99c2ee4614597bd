// The sequence kernel, which abi/sequence.h describes.
#include "abi/sequence.h"
#include "codegen/devicelib/gpu/block.h"

namespace gpuc::codegen {
namespace {

using abi::Order;
using abi::Strand;
using abi::Sweep;

template <class T> const T &at(const char *sequence, U32 place) {
  return *reinterpret_cast<const T *>(sequence + place);
}

const Strand &strandOf(const char *sequence, U32 block) {
  const Strand *strands = &at<Strand>(sequence, sizeof(abi::Sequence));
  U32 first = 0;
#pragma clang loop unroll(disable)
  for (U32 count = at<abi::Sequence>(sequence, 0).strands; count > 1; count -= count / 2)
    first += strands[first + count / 2].firstBlock <= block ? count / 2 : 0;
  return strands[first];
}

/// Where a block's items begin, and which order it has come to, in one register.
struct Progress {
  static constexpr U32 places = 512;
  static_assert(abi::sequenceBytes <= places * sizeof(Order) && places <= 2 * abi::skipItems);

  Progress(U32 begin, U32 orders)
      : word(begin / abi::skipItems * places + orders / sizeof(Order)) {}

  void advance() { ++word; }
  [[nodiscard]] U32 order() const { return word % places * sizeof(Order); }
  [[nodiscard]] U32 positionAfter(U32 skips) const {
    return (word / places + skips) * abi::skipItems + __gpu_thread_id_x();
  }

  U32 word;
};

/// With one item for each thread, a step with few inputs has too few loads in flight.
void fetchAhead(const char *sequence, const Strand &strand, U32 begin) {
  constexpr U32 threadsEach = abi::skipItems / abi::mostSweeps;
  const U32 number = __gpu_thread_id_x() / threadsEach;
  if (number >= strand.sweeps)
    return;
  const auto &sweep = at<Sweep>(sequence, strand.orders - (number + 1) * sizeof(Sweep));
  const U32 position = begin + __gpu_thread_id_x() % threadsEach * strand.skips * abi::mostSweeps;
  if (position < sweep.items)
    prefetch(sweep.address + U64{position} * sweep.stride);
}

} // namespace

/// `runStep` runs one item, which it gets as a position in row-major order.
extern "C" void __gpuc_sequence(const char *sequence,
                                void (*runStep)(U32 kernel, const char *parameters, U32 position)) {
  const Strand &strand = strandOf(sequence, __gpu_block_id_x());
  const U32 begin = (__gpu_block_id_x() - strand.firstBlock) * strand.skips * abi::skipItems;
  fetchAhead(sequence, strand, begin);
  // Whatever this loop keeps takes a register from every step.
#pragma clang loop unroll(disable)
  for (Progress progress(begin, strand.orders);; progress.advance()) {
    const auto order = [&]() -> const Order & { return at<Order>(sequence, progress.order()); };
    U32 position = 0;
    // If one step needs more registers than there are, ptxas spills what the shallowest loop uses.
    // Without this inner one that would be `progress`, which would slow all steps.
#pragma clang loop unroll(disable)
    for (;; progress.advance()) {
      position = progress.positionAfter(order().skips);
      if ((position & -warpLanes()) < order().items || order().sequel != Order::NextOrder)
        break;
    }
    if (position < order().items)
      runStep(order().kernel, &at<char>(sequence, order().parameters * abi::stepAlignment),
              position);
    progress.word = opaque(progress.word);
    if (order().sequel == Order::End)
      return;
    if (order().sequel == Order::Barrier)
      barrier();
  }
}

/// One item of one step. All indices fit 32 bits.
extern "C" void __gpuc_step(const KernelCall &call) {
  U32 rest = call.position;
  const auto take = [&](U64 dimension, I64 lower, I64 count) -> I64 {
    if (dimension >= call.rank)
      return 0;
    const U32 offset = rest % static_cast<U32>(count);
    rest /= static_cast<U32>(count);
    return indexAt(call, lower, offset);
  };
  const I64 i3 = take(3, call.lower[3], call.count[3]);
  const I64 i2 = take(2, call.lower[2], call.count[2]);
  const I64 i1 = take(1, call.lower[1], call.count[1]);
  call.item(call.slots, nullptr, indexAt(call, call.lower[0], rest), i1, i2, i3);
}

} // namespace gpuc::codegen
