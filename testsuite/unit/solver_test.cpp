#include "bundler/footprint.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace gpuc::bundler {
namespace {

TEST(Solver, AgreesWithEnumeration) {
  std::mt19937 random(11); // NOLINT(bugprone-random-generator-seed)
  const auto between = [&](int lo, int hi) {
    return std::uniform_int_distribution(lo, hi)(random);
  };
  int dense = 0;
  for (int round = 0; round < 20'000; ++round) {
    Footprint footprint;
    for (int k = 0; k < 3; ++k)
      footprint.terms.push_back({Term::Kind::Constant, between(-12, 12), 0});
    const std::array<Axis, 2> space{
        {{between(-3, 3), between(1, 5)}, {between(-3, 3), between(1, 5)}}};
    const bundler::Run run{
        0, {between(-5, 5), 2, {0, 1}}, static_cast<unsigned>(between(1, 4)), {}};
    Solver solver;
    solver.bind(footprint, nullptr, space);

    std::set<std::int64_t> bytes;
    bool fits = true;
    for (std::int64_t k = 0; k < space[0].count * space[1].count; ++k) {
      const std::int64_t offset = run.offset.constant + footprint.terms[2].a +
                                  footprint.terms[0].a * (space[0].lower + k / space[1].count) +
                                  footprint.terms[1].a * (space[1].lower + k % space[1].count);
      fits = fits && -32 <= offset && offset < 32;
      for (std::uint64_t byte = 0; byte < run.bytes; ++byte)
        bytes.insert(offset + byte);
    }
    ASSERT_EQ(solver.holds(std::array{Fit{run.offset, 6, true}}), fits) << round;
    const ByteRange filled = solver.filled(run);
    const bool hasNoGap = *bytes.rbegin() - *bytes.begin() + 1 == std::ssize(bytes);
    ASSERT_EQ(filled.end - filled.begin, hasNoGap ? std::ssize(bytes) : 0) << round;
    ASSERT_TRUE(!hasNoGap || filled.begin == *bytes.begin()) << round;
    dense += hasNoGap ? 1 : 0;
  }
  EXPECT_GT(dense, 1000);
}

} // namespace
} // namespace gpuc::bundler
