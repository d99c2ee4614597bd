#include "runtime/devices/gpu/transfers.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace gpuc::runtime {
namespace {

constexpr std::size_t kibibyte = 1024, mebibyte = 1024 * kibibyte;

/// Beyond this the driver is faster, since its own buffers stay in the core's cache.
constexpr std::size_t largestUnawaitedUpload = 512 * kibibyte;
/// A larger copy goes through the slot in pieces, so that the host and the engine work at once.
constexpr std::size_t largestSmallPiece = 128 * kibibyte;
constexpr std::size_t largestUncutDownload = 64 * kibibyte;
/// The driver reads a smaller upload itself, and should find it in the cache.
constexpr std::size_t smallestUncachedUpload = 32 * kibibyte;
constexpr std::size_t copyAlignment = 64;
/// Below this, waking the threads costs as much as they save.
constexpr std::size_t smallestStagedCopy = 1536 * kibibyte;
/// A smaller copy is done sooner by the driver than after another stream's turn at the staging.
constexpr std::size_t smallestQueuedCopy = 8 * mebibyte;
/// Each piece costs the driver about 9 microseconds, and the first and the last overlap nothing.
constexpr std::size_t smallestPiece = 512 * kibibyte;
constexpr std::size_t piecesWanted = 16;
/// A source that may be in the cache is staged faster past it, and a larger one by `memcpy`.
constexpr std::size_t largestUncachedUpload = 16 * mebibyte;

std::size_t aligned(std::size_t bytes) {
  return (bytes + copyAlignment - 1) / copyAlignment * copyAlignment;
}

std::size_t pieceOfSmallCopy(std::size_t bytes, std::size_t fewestPieces) {
  const std::size_t pieces = std::max(fewestPieces, (bytes - 1) / largestSmallPiece + 1);
  return aligned((bytes - 1) / pieces + 1);
}

/// Leaves no copy behind that would touch host memory after an error has been thrown.
template <class Copy> void copyAndWait(Device &stream, const Copy &copy) {
  try {
    copy();
  } catch (...) {
    stream.synchronize();
    throw;
  }
  stream.synchronize();
}

} // namespace

/// One staged copy. Each lane takes the next piece when it is ready for one, so a thread that wakes
/// late or loses its core holds nobody up.
class Transfers::Job {
public:
  Job(Transfers &owner, void *target, const void *source, std::size_t size)
      : transfers(owner), to(static_cast<std::byte *>(target)),
        from(static_cast<const std::byte *>(source)), bytes(size),
        pieceBytes(
            std::clamp(std::bit_floor(size / piecesWanted), smallestPiece, Staging::chunkBytes)) {}

  [[nodiscard]] std::size_t pieces() const { return (bytes + pieceBytes - 1) / pieceBytes; }

  void run(Lane lane, std::size_t lanes) {
    std::atomic<bool> hasFailed = false;
    std::exception_ptr failure;
    staging.pool.run(static_cast<std::int64_t>(lanes), [&](std::int64_t number) {
      try {
        (this->*lane)(number);
      } catch (...) {
        next = bytes;
        if (!hasFailed.exchange(true))
          failure = std::current_exception();
      }
    });
    if (failure)
      std::rethrow_exception(failure);
  }

  void upload(std::size_t lane) {
    for (std::size_t turn = 0; const Piece piece = take(); ++turn) {
      std::byte *chunk = staging.chunk(lane, turn % 2);
      if (turn >= 2)
        driver.waitFor(event(lane, turn));
      if (bytes <= largestUncachedUpload)
        copyPastCaches(chunk, from + piece.offset, piece.bytes);
      else
        std::memcpy(chunk, from + piece.offset, piece.bytes);
      driver.upload(to + piece.offset, chunk, piece.bytes, stream);
      driver.record(event(lane, turn), stream);
    }
  }

  void download(std::size_t lane) {
    const auto request = [&](std::size_t turn) {
      const Piece piece = take();
      if (piece) {
        driver.download(staging.chunk(lane, turn % 2), from + piece.offset, piece.bytes, stream);
        driver.record(event(lane, turn), stream);
      }
      return piece;
    };
    Piece piece = request(0);
    for (std::size_t turn = 0; piece; ++turn) {
      const Piece following = request(turn + 1);
      driver.waitFor(event(lane, turn));
      copyPastCaches(to + piece.offset, staging.chunk(lane, turn % 2), piece.bytes);
      piece = following;
    }
  }

private:
  struct Piece {
    std::size_t offset;
    std::size_t bytes;
    explicit operator bool() const { return bytes != 0; }
  };

  Piece take() {
    const std::size_t offset = std::min(bytes, next.fetch_add(pieceBytes));
    return {offset, std::min(pieceBytes, bytes - offset)};
  }

  [[nodiscard]] void *event(std::size_t lane, std::size_t turn) const {
    return transfers.events[2 * lane + turn % 2].get();
  }

  Transfers &transfers;
  Staging &staging = Staging::get();
  GpuDriver &driver = *transfers.context.driver;
  void *stream = transfers.stream.nativeStream();
  std::byte *to;
  const std::byte *from;
  std::size_t bytes;
  std::size_t pieceBytes;
  std::atomic<std::size_t> next = 0;
};

bool Transfers::stage(Lane lane, void *to, const void *from, const void *host, std::size_t bytes) {
  GpuDriver &driver = *context.driver;
  if (driver.isPinned(host) && driver.isPinned(static_cast<const std::byte *>(host) + bytes - 1))
    return false;
  // Other streams need the staging, and must not wait for this one's kernels.
  stream.synchronize();
  Staging &staging = Staging::get();
  if (bytes >= smallestQueuedCopy)
    staging.mutex.lock();
  else if (!staging.mutex.tryLock())
    return false;
  const Lock lock(staging.mutex, std::adopt_lock);

  Job job(*this, to, from, bytes);
  const std::size_t lanes = staging.provide(driver, job.pieces(), bytes);
  if (lanes == 0)
    return false;
  while (events.size() < 2 * lanes)
    events.push_back(context.own(driver.createEvent(false), &GpuDriver::destroyEvent));
  copyAndWait(stream, [&] { job.run(lane, lanes); });
  return true;
}

std::byte *Transfers::takeSlot() {
  if (!slot)
    slot.emplace(*context.driver);
  return slot->memory;
}

void Transfers::uploadThrough(std::byte *pinned, std::byte *to, const std::byte *from,
                              std::size_t bytes) {
  slotUsed += aligned(bytes);
  waits.noteWork();
  const std::size_t piece = pieceOfSmallCopy(bytes, 1);
  for (std::size_t at = 0; at < bytes; at += piece) {
    const std::size_t size = std::min(piece, bytes - at);
    if (size < smallestUncachedUpload)
      std::memcpy(pinned + at, from + at, size);
    else
      copyPastCaches(pinned + at, from + at, size);
    context.driver->upload(to + at, pinned + at, size, stream.nativeStream());
  }
}

void Transfers::upload(void *device, const void *host, std::size_t bytes) {
  if (bytes == 0)
    return;
  const bool isSmall = bytes <= largestUnawaitedUpload;
  if (isSmall && bytes > PinnedSlot::bytes - slotUsed)
    stream.synchronize();
  if (std::byte *pinned = isSmall ? takeSlot() : nullptr) {
    uploadThrough(pinned + slotUsed, static_cast<std::byte *>(device),
                  static_cast<const std::byte *>(host), bytes);
  } else if (bytes < smallestStagedCopy || !stage(&Job::upload, device, host, host, bytes)) {
    context.driver->upload(device, host, bytes, stream.nativeStream());
    stream.synchronize();
  }
}

/// The uploads in the slot come earlier in the stream, so they are done with it in time.
void Transfers::downloadThrough(std::byte *pinned, std::byte *to, const std::byte *from,
                                std::size_t bytes) {
  const bool isCut = bytes > largestUncutDownload && waits.wantsMarks();
  const std::size_t piece = isCut ? pieceOfSmallCopy(bytes, 2) : bytes;
  std::array<std::optional<Waits::Mark>, PinnedSlot::bytes / largestSmallPiece> marks;
  std::size_t done = 0;
  // The wait would give the slot back before its bytes have been read.
  const std::optional<PinnedSlot> held = std::exchange(slot, std::nullopt);
  copyAndWait(stream, [&] {
    for (std::size_t at = 0; at < bytes; at += piece) {
      waits.noteWork();
      context.driver->download(pinned + at, from + at, std::min(piece, bytes - at),
                               stream.nativeStream());
      if (isCut)
        marks[at / piece] = waits.mark();
    }
    for (; bytes - done > piece; done += piece) {
      waits.until(marks[done / piece]);
      std::memcpy(to + done, pinned + done, piece);
    }
  });
  std::memcpy(to + done, pinned + done, bytes - done);
}

void Transfers::download(void *host, const void *device, std::size_t bytes) {
  if (bytes >= smallestStagedCopy && stage(&Job::download, host, device, host, bytes))
    return;
  if (std::byte *pinned = bytes != 0 && bytes <= PinnedSlot::bytes ? takeSlot() : nullptr)
    return downloadThrough(pinned, static_cast<std::byte *>(host),
                           static_cast<const std::byte *>(device), bytes);
  context.driver->download(host, device, bytes, stream.nativeStream());
  stream.synchronize();
}

} // namespace gpuc::runtime
