// The sequence kernel, which abi/sequence.h describes.
#include "abi/sequence.h"
#include "codegen/devicelib/gpu/block.h"

namespace gpuc::codegen {
namespace {

using abi::sequenceThreads;
using abi::Step;
using abi::Strand;
using abi::Sweep;

constexpr U32 lineBytes = 128;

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

/// Visits the lines of the cache that only the items from `begin` up to `end` use, in the sweeps
/// between two places.
template <class Visit>
void forEachLine(const char *sequence, U32 place, U32 placesEnd, U32 begin, U32 end, Visit visit) {
#pragma clang loop unroll(disable)
  for (; place != placesEnd; place += sizeof(Sweep)) {
    const auto &sweep = at<Sweep>(sequence, place);
    const U64 first = (sweep.address + U64{begin} * sweep.stride + lineBytes - 1) / lineBytes;
    const U64 line = (first + __gpu_thread_id_x()) * lineBytes;
    if (line + lineBytes <=
        sweep.address + U64{end < sweep.items ? end : sweep.items} * sweep.stride)
      visit(line);
  }
}

} // namespace

/// `runStep` runs one item, which it gets as a position in row-major order.
extern "C" void __gpuc_sequence(const char *sequence,
                                void (*runStep)(U32 kernel, const char *parameters, U32 position)) {
  const Strand &strand = strandOf(sequence, __gpu_block_id_x());
  const U32 begin = (__gpu_block_id_x() - strand.firstBlock) * strand.blockItems;
  const U32 end = begin + strand.blockItems;
  forEachLine(sequence, strand.inputs, strand.dead, begin, end, prefetchLine);

  // With a loop over items around each step, all its parameters would take registers at once.
#pragma clang loop unroll(disable)
  for (U32 phase = strand.steps; phase != strand.stepsEnd;) {
    const U32 phaseEnd = strand.isSerial != 0 ? phase + sizeof(Step) : strand.stepsEnd;
#pragma clang loop unroll(disable)
    for (U32 position = begin + __gpu_thread_id_x(); position < end; position += sequenceThreads)
#pragma clang loop unroll(disable)
      for (U32 place = phase; place != phaseEnd; place += sizeof(Step))
        if (const auto &step = at<Step>(sequence, place); position < step.items)
          runStep(step.kernel, sequence + step.parameters, position);
    phase = phaseEnd;
    if (phase != strand.stepsEnd || strand.dead != strand.deadEnd)
      barrier();
  }
  forEachLine(sequence, strand.dead, strand.deadEnd, begin, end, discardLine);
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
