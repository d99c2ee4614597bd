// The bins of codegen/tuning/contention/bins.h.
#include <block.h>

namespace gpuc::codegen {
namespace {

/// `count` bins that are `stride` bytes apart, in each of `copies` that are `pitch` bytes apart.
template <class Word>
void clear(char *bins, U32 count, U32 stride, U32 copies, U32 pitch, Word identity) {
#pragma clang loop unroll(disable)
  for (U32 bin = threadInBlock(); bin < count; bin += threadsInBlock())
#pragma clang loop unroll(disable)
    for (U32 copy = 0; copy < copies; ++copy)
      *reinterpret_cast<Word *>(bins + (bin * stride + copy * pitch)) = identity;
}

/// It leaves alone what no item has updated, which may not even be on the device.
template <class Word>
void flush(const char *bins, U32 count, U32 stride, U32 copies, U32 pitch, Word identity,
           char *buffer, Word (*apply)(Word, Word), Word (*update)(void *, Word)) {
#pragma clang loop unroll(disable)
  for (U32 bin = threadInBlock(); bin < count; bin += threadsInBlock()) {
    Word total = identity;
#pragma clang loop unroll_count(4)
    for (U32 copy = 0; copy < copies; ++copy)
      total = apply(total, *reinterpret_cast<const Word *>(bins + (bin * stride + copy * pitch)));
    if (total != identity)
      update(buffer + bin * stride, total);
  }
}

} // namespace

/// A power of two, and at most one for each lane of a warp.
extern "C" U32 __gpuc_bin_copies(U32 pitch, U32 room) {
  U32 copies = 1;
  while (copies < 32 && 2 * copies * pitch <= room && room != 0)
    copies *= 2;
  return copies;
}

extern "C" U32 __gpuc_own_bin_copy(U32 copies) { return threadInBlock() & (copies - 1); }

/// It does not wait for threads that have failed.
extern "C" void __gpuc_bins_barrier() { barrier(); }

extern "C" void __gpuc_clear_bins_32(char *bins, U32 count, U32 stride, U32 copies, U32 pitch,
                                     U32 identity) {
  clear(bins, count, stride, copies, pitch, identity);
}

extern "C" void __gpuc_clear_bins_64(char *bins, U32 count, U32 stride, U32 copies, U32 pitch,
                                     U64 identity) {
  clear(bins, count, stride, copies, pitch, identity);
}

extern "C" void __gpuc_flush_bins_32(const char *bins, U32 count, U32 stride, U32 copies, U32 pitch,
                                     U32 identity, char *buffer, U32 (*apply)(U32, U32),
                                     U32 (*update)(void *, U32)) {
  flush(bins, count, stride, copies, pitch, identity, buffer, apply, update);
}

extern "C" void __gpuc_flush_bins_64(const char *bins, U32 count, U32 stride, U32 copies, U32 pitch,
                                     U64 identity, char *buffer, U64 (*apply)(U64, U64),
                                     U64 (*update)(void *, U64)) {
  flush(bins, count, stride, copies, pitch, identity, buffer, apply, update);
}

} // namespace gpuc::codegen
