// The table of heap blocks, with glibc's real blocks, which the tests enter as the hooks do.
#include "runtime/allocations/heap.h"

#include <gtest/gtest.h>

#include <barrier>
#include <cstring>
#include <malloc.h>
#include <random>
#include <thread>

namespace gpuc::runtime::heap {
namespace {

Range allocate(std::size_t bytes) {
  void *block = std::malloc(bytes);
  if (!(bytes < pageBytes ? small::tryAdd(block, bytes) : tryAddLarge(block, bytes)))
    add(block, bytes);
  std::memset(block, 0xff, bytes);
  return Range::of(block, bytes);
}

void release(Range block) {
  if (!small::tryRemove(block.data()))
    remove(block.data());
  std::free(block.data());
}

bool isFound(Range block) {
  return std::ranges::all_of(std::array{block.begin, block.begin + block.size() / 2, block.end},
                             [&](std::uintptr_t address) { return blockAround(address) == block; });
}

void beginEpoch() {
  hasUnseenCode = true;
  noteAllHooked();
}

void onOtherThread(const std::function<void()> &work) { std::thread(work).join(); }

TEST(Heap, EverySizeHasExactBounds) {
  std::vector<Range> blocks(pageBytes + 100);
  for (std::size_t bytes = 0; bytes < blocks.size(); ++bytes)
    blocks[bytes] = allocate(bytes);
  for (const Range block : blocks) {
    ASSERT_TRUE(isFound(block)) << block.size();
    ASSERT_FALSE(blockAround(block.end + 1)) << block.size();
    ASSERT_FALSE(wasFreed(block.begin));
  }
  for (const Range block : blocks) {
    release(block);
    ASSERT_FALSE(blockAround(block.begin));
    ASSERT_TRUE(wasFreed(block.begin));
  }
}

TEST(Heap, ASmallBlockMayBeAMappingOfItsOwn) {
  mallopt(M_MMAP_THRESHOLD, 0);
  // The heap serves the first ones from what it has left.
  std::vector<Range> blocks(4000);
  for (std::size_t k = 0; k < blocks.size(); ++k)
    blocks[k] = allocate(pageBytes - 1 - k);
  for (std::size_t k = 0; k < 20'000; ++k)
    blocks.push_back(allocate(1000));
  mallopt(M_MMAP_THRESHOLD, 128 << 10);
  EXPECT_GT(malloc_usable_size(blocks.back().data()), 4000U);
  EXPECT_TRUE(std::ranges::all_of(blocks, isFound));
  std::ranges::for_each(blocks, release);
}

TEST(Heap, AWriteIntoThePaddingWidensOnlyToTheUsableSize) {
  const Range block = allocate(20);
  const std::size_t usable = malloc_usable_size(block.data());
  for (const int junk : {0, 0xff}) {
    std::memset(block.data(), junk, usable);
    EXPECT_EQ(blockAround(block.begin), Range::of(block.data(), usable));
  }
  release(block);
}

TEST(Heap, AReleaseCountsOnlyInItsEpoch) {
  for (const bool isShared : {false, true}) {
    onOtherThread([&] {
      const Range old = allocate(40), kept = allocate(41), recent = allocate(90);
      const Range other = allocate(200);
      if (isShared)
        onOtherThread([&] { release(other); });
      release(old);
      EXPECT_TRUE(wasFreed(old.begin));
      beginEpoch();
      EXPECT_FALSE(wasFreed(old.begin));
      release(recent);
      EXPECT_TRUE(wasFreed(recent.begin));
      EXPECT_FALSE(wasFreed(old.begin));
      EXPECT_TRUE(isFound(kept));
      release(kept);
    });
  }
}

TEST(Heap, APlotIsSharedOnlyWhileItsOwnerLives) {
  const auto isShared = [](Range block) {
    return (small::ownerOf(*leafOf(block.begin), block.begin) & small::isShared) != 0;
  };
  // The last of these lie in plots that no earlier test has used.
  std::vector<Range> blocks(2000);
  onOtherThread([&] { std::ranges::generate(blocks, [] { return allocate(3000); }); });
  const Range last = blocks.back(), earlier = blocks[blocks.size() - 2];
  release(last);
  EXPECT_FALSE(isShared(last));
  const Range middle = blocks[blocks.size() / 2], neighbour = blocks[blocks.size() / 2 + 1];
  small::set(*leafOf(neighbour.begin), neighbour.begin, small::Full);
  onOtherThread([&] { small::set(*leafOf(neighbour.begin), neighbour.begin, small::Full); });
  EXPECT_TRUE(isShared(neighbour));
  EXPECT_TRUE(isFound(earlier) && isFound(middle) && isFound(neighbour) && wasFreed(last.begin));
  blocks.pop_back();
  std::ranges::for_each(blocks, release);
}

TEST(Heap, ThreadsFreeEachOthersNeighboursWithoutLosingAny) {
  constexpr int threads = 4, rounds = 60, each = 2000;
  std::vector<std::vector<Range>> blocks(threads, std::vector<Range>(each));
  std::barrier together(threads);
  std::atomic<int> mistakes = 0;
  const auto work = [&](int own) {
    std::mt19937 random(own);
    const auto fresh = [&] { return allocate(1 + random() % (random() % 16 == 0 ? 6000 : 64)); };
    std::ranges::generate(blocks[own], fresh);
    for (int round = 0; round < rounds; ++round) {
      together.arrive_and_wait();
      for (std::vector<Range> &list : blocks)
        for (int k = (own + round) % threads; k < each; k += threads)
          if (random() % 2 == 0)
            release(std::exchange(list[k], fresh()));
      together.arrive_and_wait();
      mistakes += static_cast<int>(each - std::ranges::count_if(blocks[own], isFound));
    }
  };
  {
    std::vector<std::jthread> all(threads);
    for (int own = 0; own < threads; ++own)
      all[own] = std::jthread(work, own);
  }
  EXPECT_EQ(mistakes, 0);
  for (const std::vector<Range> &list : blocks)
    for (const Range block : list) {
      release(block);
      ASSERT_TRUE(wasFreed(block.begin));
    }
}

} // namespace
} // namespace gpuc::runtime::heap
