#include "runtime/devices/gpu/staging.h"
#include "testsuite/runtime/devices/back_ends/fixture.h"

#include <gpuc/error.hpp>

#include <thread>

namespace gpuc::runtime {
namespace {

/// Whether `bytes` bytes go there and back unchanged, between misaligned addresses, although their
/// source is overwritten at once, and whether their neighbours stay as they were.
bool survivesRoundTrip(Device &device, unsigned char *block, std::size_t bytes, unsigned seed) {
  const Bytes wanted = randomBytes(bytes + 64, seed);
  const std::size_t offset = seed % 61;
  Bytes host = wanted;
  device.upload(block + seed % 7, &host[offset], bytes);
  std::fill_n(&host[offset], bytes, 0);
  device.download(&host[offset], block + seed % 7, bytes);
  return host == wanted;
}

class Transfers : public BackEnd {
protected:
  /// The runtime pins memory only after this much traffic.
  void warmUp() {
    const Bytes host(32 * mebibyte);
    unsigned char *block = allocate(host.size());
    for (int k = 0; k < 4; ++k)
      device->upload(block, host.data(), host.size());
  }
};

// This one needs a process that has pinned nothing yet.
using TransfersDeathTest = Transfers;
TEST_F(TransfersDeathTest, WorkWhereLittleOrNothingCanBePinned) {
  if (!mockCount)
    GTEST_SKIP() << "needs a stand-in library";
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  for (const long room : {0L, 9L << 20}) {
    const auto works = [&] {
      const MockSetting limit("GPUC_MOCK_PINNED", std::to_string(room));
      warmUp();
      unsigned char *block = allocate(10 * mebibyte);
      return survivesRoundTrip(*device, block, 9 * mebibyte, 1) &&
             survivesRoundTrip(*device, block, 100, 2) && mockCount("pinned_bytes") >= room / 2;
    };
    EXPECT_EXIT(std::exit(works() ? 0 : 1), testing::ExitedWithCode(0), "");
  }
}

TEST_F(Transfers, KeepEveryByteAtEverySize) {
  warmUp();
  unsigned char *block = allocate(33 * mebibyte);
  unsigned seed = 0;
  for (std::size_t size = 1; size <= 16 * mebibyte; size *= 4)
    for (const std::size_t bytes : {size - 1, size, size + 1})
      EXPECT_TRUE(survivesRoundTrip(*device, block, bytes, ++seed)) << bytes;
  EXPECT_TRUE(survivesRoundTrip(*device, block, 32 * mebibyte + 12345, ++seed));
}

/// After its first waits, a stream watches memory, and cuts downloads into pieces.
TEST_F(Transfers, KeepEveryBytePieceByPiece) {
  unsigned char *block = allocate(2 * mebibyte);
  unsigned seed = 0;
  const auto sweep = [&] {
    for (std::size_t size = 32 << 10; size <= mebibyte; size += size < 256 << 10 ? 32 << 10 : size)
      for (const std::size_t bytes : {size - 1, size, size + 1, size * 3 / 4})
        EXPECT_TRUE(survivesRoundTrip(*device, block, bytes, ++seed)) << bytes;
  };
  sweep();
  sweep();
  const MockSetting slow("GPUC_MOCK_STALLS", "1");
  sweep();
}

TEST_F(Transfers, ReportAFaultThatKeepsTheCardFromAnswering) {
  if (!mockCount)
    GTEST_SKIP() << "needs a stand-in library";
  unsigned char *block = allocate(2 * mebibyte);
  for (unsigned k = 0; k < 40; ++k)
    ASSERT_TRUE(survivesRoundTrip(*device, block, 100, k));
  const MockSetting slow("GPUC_MOCK_STALLS", "1");
  const bool isCuda = device->name().starts_with("cuda");
  const MockSetting fault("GPUC_MOCK_FAIL",
                          isCuda ? "cuStreamSynchronize=700" : "hipStreamSynchronize=700");
  for (const std::size_t bytes : {std::size_t{100}, mebibyte, mebibyte / 4, std::size_t{100}})
    EXPECT_THROW(survivesRoundTrip(*device, block, bytes, 1), error) << bytes;
}

TEST_F(Transfers, KeepManySmallUploadsApartWithoutWaits) {
  constexpr std::size_t part = 5000, parts = 300;
  const Bytes wanted = randomBytes(part * parts, 1);
  unsigned char *block = allocate(wanted.size());
  Bytes host(part);
  for (std::size_t at = 0; at < wanted.size(); at += part) {
    std::copy_n(&wanted[at], part, host.begin());
    device->upload(block + at, host.data(), part);
  }
  host.resize(wanted.size());
  device->download(host.data(), block, host.size());
  EXPECT_TRUE(host == wanted);
}

TEST_F(Transfers, ServeMoreStreamsThanThereAreSlots) {
  constexpr std::size_t count = 2 * PinnedSlot::count;
  const Bytes wanted = randomBytes(count, 1);
  unsigned char *block = allocate(count);
  std::array<std::unique_ptr<Device>, count> streams;
  for (std::size_t k = 0; k < count; ++k) {
    streams[k] = sibling();
    streams[k]->upload(block + k, &wanted[k], 1);
  }
  Bytes found(count);
  for (std::size_t k = count; k-- > 0;)
    streams[k]->download(&found[k], block + k, 1);
  EXPECT_EQ(found, wanted);
}

TEST_F(Transfers, ShareBoundedStagingAmongSiblings) {
  warmUp();
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (unsigned thread = 0; thread < 4; ++thread)
    threads.emplace_back([this, thread, block = allocate(10 * mebibyte)] {
      const std::unique_ptr<Device> own = sibling();
      for (const std::size_t bytes : {9 * mebibyte, std::size_t{99}, 5 * mebibyte, mebibyte})
        EXPECT_TRUE(survivesRoundTrip(*own, block, bytes, thread + bytes % 1000)) << bytes;
    });
  threads.clear();
  if (mockCount) {
    EXPECT_GE(mockCount("pinned_bytes"), 4 * Staging::chunkBytes);
    EXPECT_LE(mockCount("pinned_bytes"),
              2 * Staging::mostLanes * Staging::chunkBytes + PinnedSlot::count * PinnedSlot::bytes);
  }
}

TEST_F(Transfers, ReportAFailureOfAnyCallAndStayUsable) {
  if (!mockCount)
    GTEST_SKIP() << "needs a stand-in library";
  warmUp();
  const Bytes wanted = randomBytes(4 * mebibyte, 1);
  unsigned char *block = allocate(wanted.size());
  int failures = 0;
  for (int call = 1; call <= 75; ++call) {
    const std::unique_ptr<Device> own = sibling();
    Bytes host(wanted.size());
    const auto roundTrip = [&] {
      own->upload(block, wanted.data(), wanted.size());
      own->download(host.data(), block, host.size());
    };
    try {
      const MockSetting failure("GPUC_MOCK_FAIL", "*=700@" + std::to_string(call));
      roundTrip();
    } catch (const error &) {
      ++failures;
      roundTrip();
    }
    EXPECT_TRUE(host == wanted) << call;
  }
  EXPECT_GE(failures, 40);
}

TEST(CopyPastCaches, IsMemcpyAtEveryAlignment) {
  const Bytes source = randomBytes(400, 1);
  for (std::size_t offset = 0; offset < 64; ++offset) {
    for (std::size_t bytes = 0; bytes < 200; ++bytes) {
      Bytes found(400), wanted(400);
      std::copy_n(&source[3], bytes, &wanted[offset]);
      copyPastCaches(reinterpret_cast<std::byte *>(&found[offset]),
                     reinterpret_cast<const std::byte *>(&source[3]), bytes);
      ASSERT_EQ(found, wanted);
    }
  }
}

} // namespace
} // namespace gpuc::runtime
