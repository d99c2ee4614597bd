#include "runtime/support/pages.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <memory>
#include <random>
#include <span>

namespace gpuc::runtime {
namespace {

// Each table gets few values, so that most searches are near none. Its pages lie in two leaves.
TEST(PageTable, AgreesWithAnArray) {
  constexpr std::size_t count = 4096;
  constexpr std::uintptr_t base = (std::uintptr_t{1} << 32) - count / 2 * pageBytes;
  std::mt19937 random(5); // NOLINT(bugprone-random-generator-seed)
  const auto anyBytes = [&] {
    const std::uintptr_t start = random() % (count * pageBytes);
    const std::uintptr_t bytes = 1 + random() % (std::uintptr_t{1} << random() % 23);
    return Range{base + start, base + std::min(start + bytes, count * pageBytes)};
  };
  for (int round = 0; round < 40; ++round) {
    const auto table = std::make_unique<PageTable>();
    std::array<std::uint8_t, count> values{};
    const auto valuesOf = [&](Range pages) {
      return std::span(values).subspan((pages.begin - base) / pageBytes, pages.size() / pageBytes);
    };
    for (int change = 0; change < 8; ++change) {
      const Range pages = pagesAround(anyBytes());
      const std::uint8_t value = random() % 4;
      ASSERT_TRUE(table->provide(pages));
      table->set(pages, value);
      std::ranges::fill(valuesOf(pages), value);
      for (int question = 0; question < 300; ++question) {
        const Range asked = anyBytes();
        const std::uint8_t least = 1 + random() % 3;
        const std::span expected = valuesOf(pagesAround(asked));
        ASSERT_EQ(table->reaches(asked, least), std::ranges::max(expected) >= least);
        ASSERT_EQ(table->at(asked.begin), expected.front());
      }
    }
  }
}

TEST(PageTable, SparesTheSearchFarFromAllValues) {
  constexpr std::uintptr_t mebibyte = 1 << 20;
  const auto table = std::make_unique<PageTable>();
  const Range pages{8 * mebibyte, 9 * mebibyte};
  ASSERT_TRUE(table->provide(pages));
  table->set(pages, 1);
  EXPECT_TRUE(table->isNearValues({mebibyte, pages.begin + 1}));
  EXPECT_FALSE(table->isNearValues({mebibyte, pages.begin}));
  EXPECT_FALSE(table->isNearValues({pages.end, 100 * mebibyte}));
}

} // namespace
} // namespace gpuc::runtime
