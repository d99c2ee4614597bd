// Iterators as people write them, and what kernels do with their elements.
#include "testsuite/support/seeded.h"

#include <atomic>
#include <cmath>
#include <execution>
#include <ranges>
#include <span>

namespace {

using std::execution::par;
using std::execution::par_unseq;

constexpr int size = 10007;

/// It has no default constructor and no `n + it`, and its `reference` is wrong.
template <class Number> class Counter {
public:
  // NOLINTBEGIN(readability-identifier-naming): the standard has chosen these.
  using value_type = Number;
  using difference_type = Number;
  using pointer = Number *;
  using reference = Number &;
  using iterator_category = std::random_access_iterator_tag;
  // NOLINTEND(readability-identifier-naming)

  explicit Counter(Number start) : at(start) {}
  /// A reference into the iterator itself dies with a temporary one.
  const Number &operator*() const { return at; }
  Counter &operator++() { return ++at, *this; }
  Counter operator+(Number distance) const { return Counter(at + distance); }
  Number operator-(const Counter &other) const { return at - other.at; }
  bool operator==(const Counter &) const = default;

private:
  Number at;
};

/// This one can only be subscripted.
struct Subscripted {
  int at;
  int operator*() const { return at; }
  int operator[](int distance) const { return at + distance; }
  Subscripted &operator++() { return ++at, *this; }
  int operator-(Subscripted other) const { return at - other.at; }
  bool operator==(const Subscripted &) const = default;
};

template <class Iterator> void checkCounting(Iterator first, Iterator last) {
  std::vector<long> squares(size + 5, -1);
  std::for_each(par, first, last,
                [&](auto i) { squares[i] = static_cast<long>(i) * static_cast<long>(i); });
  EXPECT_TRUE(holds(squares, [](long i) { return i < 5 ? -1 : i * i; }));
  EXPECT_EQ(
      std::transform_reduce(par_unseq, first, last, 0L, std::plus<>(),
                            [&](auto i) { return squares[i] % 3; }),
      std::count_if(squares.begin() + 5, squares.end(), [](long each) { return each % 3 != 0; }));
  EXPECT_EQ(*std::find_if(par, first, last, [&](auto i) { return squares[i] > 10000; }), 101);
  EXPECT_EQ(*std::for_each_n(par, first, 7, [&](auto i) { squares[i] = 0; }), 12);
  std::vector<int> chosen(size);
  chosen.erase(std::copy_if(par, first, last, chosen.begin(), [](auto i) { return i % 1000 == 0; }),
               chosen.end());
  EXPECT_EQ(chosen.size(), 10U);
  EXPECT_TRUE(holds(chosen, [](int k) { return 1000 * (k + 1); }));
}

template <class Number> void checkIota() {
  const auto numbers = std::views::iota(Number{5}, Number{size + 5});
  checkCounting(numbers.begin(), numbers.end());
}

TEST(Iterators, Iota) {
  checkIota<int>();
  checkIota<long>();
  checkIota<std::size_t>();
}

TEST(Iterators, HomeMade) {
  checkCounting(Counter(5), Counter(size + 5));
  checkCounting(Counter(5L), Counter(size + 5L));
  checkCounting(Subscripted{5}, Subscripted{size + 5});
}

TEST(Iterators, Views) {
  const std::vector<int> x = counting<int>(size);
  std::vector<int> y(size);
  const auto scaled =
      x | std::views::transform([](int each) { return 3 * each; }) | std::views::reverse;
  EXPECT_EQ(std::copy(par, scaled.begin(), scaled.end(), y.begin()), y.end());
  EXPECT_TRUE(holds(y, [](int i) { return 3 * (size - 1 - i); }));
  const auto gathered =
      std::views::iota(0, size / 2) | std::views::transform([&](int i) { return y[2 * i]; });
  EXPECT_EQ(*std::min_element(par, gathered.begin(), gathered.end()), 6);
  const std::span part = std::span(y).subspan(10, 5000);
  std::sort(par, part.begin(), part.end());
  EXPECT_TRUE(std::is_sorted(part.begin(), part.end()));
}

#ifdef __cpp_lib_ranges_zip
TEST(Iterators, Zips) {
  std::vector<int> x = counting<int>(size);
  std::vector<double> y(size, 0.5);
  const auto both = std::views::zip(x, y);
  std::for_each(par, both.begin(), both.end(), [](auto pair) {
    auto [from, to] = pair;
    to += from;
  });
  EXPECT_TRUE(holds(y, [](int i) { return i + 0.5; }));
  EXPECT_EQ(std::count_if(par, both.begin(), both.end(),
                          [](auto pair) { return std::get<0>(pair) % 2 == 0; }),
            size / 2 + 1);
}
#endif

int table[size];

TEST(Iterators, Arrays) {
  std::array<int, 300> local{};
  std::fill(par, local.begin(), local.end(), 2);
  std::fill(par, std::begin(table), std::end(table), 3);
  EXPECT_EQ(std::transform_reduce(par, local.cbegin(), local.cend(), table, 0), 1800);
}

TEST(Iterators, AnElementGivesItsIndex) {
  std::vector<double> x(size, 1), y(size);
  std::for_each(par, x.begin() + 1, x.end(), [&, data = x.data()](double &each) {
    const auto i = &each - data;
    y[i] = each + static_cast<double>(i);
  });
  EXPECT_TRUE(holds(y, [](int i) { return i == 0 ? 0 : i + 1; }));
}

TEST(Calls, TakeThePolicyFromAVariable) {
  std::vector<int> x(size);
  auto policy = par_unseq;
  std::fill(policy, x.begin(), x.end(), 4);
  EXPECT_EQ(reduce(std::execution::parallel_policy(), x.begin(), x.end()), 4 * size);
}

int negate(int each) { return -each; }

TEST(Calls, TakeAFunction) {
  std::vector<int> x = counting<int>(size);
  std::transform(par, x.begin(), x.end(), x.begin(), negate);
  EXPECT_TRUE(holds(x, [](int i) { return -i; }));
}

TEST(Calls, FindInLaterStretches) {
  std::vector<char> marks(6'000'000);
  for (const std::ptrdiff_t at : {5'999'999, 4'473'856, 4'473'855, 17'408, 17'407, 1024, 1023, 0}) {
    marks[at] = 1;
    EXPECT_EQ(std::find(par, marks.begin(), marks.end(), 1) - marks.begin(), at);
  }
}

TEST(Calls, KeepANanThatTheirOperatorPrefers) {
  const std::vector<double> residuals(size, NAN);
  EXPECT_TRUE(std::isnan(std::reduce(par, residuals.begin(), residuals.end(), 0.0,
                                     [](double a, double b) { return a > b ? a : b; })));
}

TEST(Calls, ReadAnAtomicThatNothingWrites) {
  std::vector<int> x(size, 1);
  const std::atomic<bool> stop = false;
  std::for_each(par, x.begin(), x.end(), [&](int &each) { each += stop ? 0 : 2; });
  EXPECT_EQ(x, std::vector<int>(size, 3));
}

TEST(Calls, PassOverNansAsTheSerialLoopDoes) {
  std::vector<double> x = seeded(size, [](std::uint64_t bits) {
    return bits % 3 == 0 ? NAN : static_cast<double>(bits % 1000);
  });
  for (const double first : {5.0, double{NAN}}) {
    x[0] = first;
    EXPECT_EQ(std::min_element(par, x.begin(), x.end()), std::min_element(x.begin(), x.end()));
    EXPECT_EQ(std::max_element(par, x.begin(), x.end()), std::max_element(x.begin(), x.end()));
  }
}

TEST(Calls, ScanWithoutAnIdentity) {
  std::vector<double> x(size, -1);
  std::inclusive_scan(par, x.begin(), x.end(), x.begin(), std::multiplies<>());
  EXPECT_TRUE(holds(x, [](int i) { return i % 2 == 0 ? -1 : 1; }));
}

} // namespace
