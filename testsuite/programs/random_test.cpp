// gpuc's own generator, and the standard's engines and distributions in kernels.
#include "testsuite/support/checks.h"

#include <cmath>
#include <random>

namespace {

using Block = std::array<std::uint32_t, 4>;
using Key = std::array<std::uint32_t, 2>;

// These are the known answers that Random123, by the algorithm's authors, publishes.
TEST(Philox, GivesThePublishedVectors) {
  std::vector<Block> blocks{
      {}, {~0U, ~0U, ~0U, ~0U}, {0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}};
  const std::vector<Key> keys{{}, {~0U, ~0U}, {0xa4093822, 0x299f31d0}};
  gpuc::parallel_for(3, [&](int i) { blocks[i] = gpuc::philox(blocks[i], keys[i]); });
  EXPECT_EQ(blocks, (std::vector<Block>{{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8},
                                        {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd},
                                        {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}}));
}

TEST(RandomStream, CountsThroughTheBlocksOfItsItemAndStep) {
  std::vector<std::uint32_t> words(10 * 12);
  gpuc::parallel_for(10, [&](int i) {
    gpuc::random_stream random(0x5'0000'0007, 0x3'0000'0000 + i, 9);
    for (int k = 0; k < 12; ++k)
      words[12 * i + k] = random();
  });
  EXPECT_TRUE(holds(words, [](std::uint32_t k) {
    return gpuc::philox({k % 12 / 4, 9, k / 12, 3}, {7, 5})[k % 4];
  }));
}

/// The Kolmogorov-Smirnov distance, scaled so that one sample in a thousand exceeds 1.95.
template <class Real, class Share> double distanceOf(std::vector<Real> sample, Share shareBelow) {
  std::ranges::sort(sample);
  const auto size = static_cast<double>(sample.size());
  double largest = 0;
  for (double below = 0.5; const Real each : sample)
    largest = std::max(largest, std::abs(shareBelow(each) - below++ / size));
  return largest * std::sqrt(size);
}

template <class Real> void expectDistributions() {
  constexpr int n = 100'000;
  std::vector<Real> uniform(n), normal(n);
  gpuc::parallel_for(n, [&](int i) {
    gpuc::random_stream random(1, i);
    uniform[i] = random.uniform<Real>();
    normal[i] = random.normal<Real>();
  });
  EXPECT_TRUE(holds(uniform, [](int i) { return gpuc::random_stream(1, i).uniform<Real>(); }));
  EXPECT_LT(distanceOf(uniform, [](double x) { return x; }), 1.95);
  EXPECT_LT(distanceOf(normal, [](double x) { return std::erfc(-x / std::sqrt(2)) / 2; }), 1.95);
}

TEST(RandomStream, GivesUniformAndNormalVariates) {
  expectDistributions<float>();
  expectDistributions<double>();
}

template <class Engine, class Distribution> void expectHostsValues(const Distribution &model) {
  const auto draw = [model](int i) {
    Engine engine(i + 1);
    Distribution distribution = model;
    double sum = 0;
    for (int k = 0; k < 3; ++k)
      sum += static_cast<double>(distribution(engine));
    return sum;
  };
  std::vector<double> sums(200);
  gpuc::parallel_for(sums.size(), [&](int i) { sums[i] = draw(i); });
  const double tolerance = sizeof(typename Distribution::result_type) == 4 ? 1e-5 : 1e-12;
  for (int i = 0; i < 200; ++i)
    ASSERT_NEAR(sums[i], draw(i), tolerance * (1 + std::abs(sums[i]))) << typeid(model).name();
}

TEST(StandardRandom, EachEngineGivesTheHostsValues) {
  const std::uniform_real_distribution<double> real(-1, 1);
  expectHostsValues<std::minstd_rand>(real);
  expectHostsValues<std::mt19937>(real);
  expectHostsValues<std::mt19937_64>(std::uniform_real_distribution<float>());
  expectHostsValues<std::ranlux24>(real);
  expectHostsValues<std::knuth_b>(real);
}

TEST(StandardRandom, EachDistributionGivesTheHostsValues) {
  const auto expectAll = [](const auto &...models) {
    (expectHostsValues<std::minstd_rand>(models), ...);
  };
  expectAll(std::uniform_int_distribution(-5, 1000), std::bernoulli_distribution(0.3),
            std::binomial_distribution(100, 0.3), std::geometric_distribution(0.2),
            std::negative_binomial_distribution(4, 0.4), std::poisson_distribution(30.0),
            std::exponential_distribution(2.0), std::gamma_distribution(0.7),
            std::weibull_distribution(1.5), std::extreme_value_distribution(),
            std::normal_distribution(), std::normal_distribution(1.0F),
            std::lognormal_distribution(), std::chi_squared_distribution(3.0),
            std::fisher_f_distribution(3.0, 5.0), std::student_t_distribution(4.0));
}

TEST(StandardRandom, EachItemKeepsAnEngine) {
  std::vector<std::mt19937> engines;
  engines.reserve(50);
  for (int i = 0; i < 50; ++i)
    engines.emplace_back(i);
  std::vector<std::mt19937> onHost = engines;
  std::vector<std::uint64_t> words(engines.size());
  for (int step = 0; step < 700; ++step) {
    gpuc::parallel_for(words.size(), [&](int i) { words[i] = engines[i](); });
    ASSERT_TRUE(holds(words, [&](int i) { return onHost[i](); })) << step;
  }
}

TEST(StandardRandom, ADistributionWithATableIsCaptured) {
  std::discrete_distribution<int> faces{1, 0, 2, 5};
  const auto draw = [&](int i) {
    gpuc::random_stream random(2, i);
    return faces(random);
  };
  std::vector<int> drawn(1000);
  gpuc::parallel_for(drawn.size(), [&](int i) { drawn[i] = draw(i); });
  EXPECT_TRUE(holds(drawn, draw));
}

} // namespace
