// The language and the standard library within kernels, and the ways in which a kernel fails.
#undef NDEBUG
#ifndef _GLIBCXX_ASSERTIONS
#define _GLIBCXX_ASSERTIONS // NOLINT(bugprone-reserved-identifier)
#endif
#include "testsuite/support/checks.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cassert>
#include <cctype>
#include <cstring>
#include <optional>
#include <random>
#include <variant>

namespace {

/// Runs one function in a kernel and on the host.
template <class F> testing::AssertionResult agreesWithHost(int n, F function) {
  std::vector<decltype(function(0))> out(n);
  gpuc::parallel_for(n, [&](int i) { out[i] = function(i); });
  return holds(out, function);
}

constexpr std::array<int, 5> primes{2, 3, 5, 7, 11};
const double plainConstant[] = {0.5, 1.5};
constexpr const char *names[] = {"zero", "one", "three"};

TEST(Library, ConstantTables) {
  EXPECT_TRUE(agreesWithHost(30, [](int i) {
    static constexpr short local[] = {4, 5, 6};
    return primes[i % 5] * plainConstant[i % 2] + local[i % 3] + names[i % 3][1];
  }));
}

TEST(Library, OptionalTupleAndVariant) {
  EXPECT_TRUE(agreesWithHost(30, [](int i) {
    const std::optional<int> maybe = i % 3 == 0 ? std::optional(i) : std::nullopt;
    const auto [a, b] = std::tuple(maybe.value_or(-1), std::clamp(i, 5, 20));
    std::variant<int, float> either = a;
    if (i % 2 == 0)
      either = 0.5F;
    return std::visit([](auto value) { return static_cast<int>(4 * value); }, either) + b;
  }));
}

TEST(Library, SortAndSearch) {
  EXPECT_TRUE(agreesWithHost(300, [](int i) {
    std::array<unsigned, 100> values{};
    std::generate(values.begin(), values.end(), std::minstd_rand(i + 1));
    std::sort(values.begin(), values.end());
    return values[17] + (std::lower_bound(values.begin(), values.end(), 1U << 30) - values.begin());
  }));
}

TEST(Library, SortsRowsOfABuffer) {
  std::vector<int> rows = counting(64 * 50, 0);
  const gpuc::region parts(rows, gpuc::chunks(50));
  gpuc::parallel_for(64,
                     [&](int j) { std::sort(parts[j].begin(), parts[j].end(), std::greater<>{}); });
  EXPECT_TRUE(holds(rows, [](std::size_t k) { return k / 50 * 50 + 49 - k % 50; }));
}

TEST(Library, Strings) {
  EXPECT_TRUE(agreesWithHost(9, [](int i) {
    char copy[8] = {};
    std::memcpy(copy, names[i % 3], std::strlen(names[i % 3]));
    return 10 * std::string_view(copy).find('e') + (std::strcmp(copy, names[i / 3]) > 0 ? 1 : 0) +
           (std::memcmp(copy, "one", 3) == 0 ? 2 : 0);
  }));
}

struct Shape {
  virtual ~Shape() = default;
  [[nodiscard]] virtual int area() const = 0;
};
struct Square : Shape {
  explicit Square(int length) : side(length) {}
  [[nodiscard]] int area() const override { return side * side; }
  int side;
};
struct Point : Shape {
  [[nodiscard]] int area() const override { return 0; }
};

int negated(int value) { return -value; }
int doubled(int value) { return 2 * value; }

TEST(Language, VirtualCallsAndFunctionPointersOfItsOwn) {
  EXPECT_TRUE(agreesWithHost(20, [](int i) {
    static constexpr int (*functions[])(int) = {negated, doubled};
    const Square square(i);
    const Point point;
    const Shape &shape = i % 3 == 0 ? static_cast<const Shape &>(point) : square;
    return functions[i % 2](shape.area() + 1);
  }));
}

struct Tree {
  std::vector<int> values;
  int weight = 3;
  [[nodiscard]] int sum(std::size_t node) const {
    return node >= values.size() ? 0
                                 : sum(2 * node + 1) + weight * values[node] + sum(2 * node + 2);
  }
};

TEST(Language, RecursionOverCapturedData) {
  const Tree tree{counting(500, 0)};
  EXPECT_TRUE(agreesWithHost(40, [&](int i) { return tree.sum(i); }));
}

unsigned descend(unsigned depth, const unsigned &above) {
  const unsigned here = 3 * above + 1;
  return depth == 0 ? here : descend(depth - 1, here) % 1000 + here;
}

TEST(Language, RecursionFailsBeforeTheStackOverflows) {
  const auto run = [](unsigned depth) {
    return gpuc::reduce(1, 0U, std::plus<>{}, [=](int) { return descend(depth, depth); });
  };
  EXPECT_TRUE(failsWith({"recursion needs more than", "KiB of stack"}, [&] { run(100'000'000); }));
  EXPECT_EQ(run(20), descend(20, 20));
}

TEST(Language, WideIntegers) {
  EXPECT_TRUE(agreesWithHost(120, [](int i) {
    const __int128 wide = (static_cast<__int128>(i % 2 == 0 ? 77 : -77) << i) + 3;
    return std::pair(static_cast<double>(wide - wide % 7), static_cast<float>(wide));
  }));
  EXPECT_TRUE(agreesWithHost(100, [](int i) {
    return static_cast<long>(static_cast<__int128>(std::ldexp(-1.37, i)) % 1'000'003);
  }));
}

TEST(Language, StoresPartsOfTheBitsOfAFloat) {
  std::vector<std::uint32_t> words(50);
  std::vector<std::uint16_t> halves(50);
  std::vector<std::uint8_t> bytes(50);
  const auto wide = [](int i) { return std::bit_cast<std::uint64_t>(i + 1000.1); };
  const auto narrow = [](int i) {
    return std::bit_cast<std::uint32_t>(static_cast<float>(i) + 7.3F);
  };
  gpuc::parallel_for(gpuc::grid{1, 50}, [&](int, int i) {
    words[i] = wide(i);
    halves[i] = narrow(i);
    bytes[i] = wide(i);
  });
  EXPECT_TRUE(holds(words, wide));
  EXPECT_TRUE(holds(halves, narrow));
  EXPECT_TRUE(holds(bytes, wide));
}

TEST(Language, CopiesALargeStruct) {
  using Page = std::array<double, 4096>;
  std::vector<Page> in(3);
  std::vector<Page> out(3);
  for (std::size_t k = 0; k < 3; ++k)
    std::iota(in[k].begin(), in[k].end(), 10'000 * k);
  gpuc::parallel_for(3, [&](int i) { out[i] = in[i]; });
  EXPECT_TRUE(out == in);
}

TEST(Language, Atomics) {
  std::vector<double> bins(4);
  int last = -1;
  long exchanged = 0;
  gpuc::parallel_for(4000, [&](int i) {
    std::atomic_ref(bins[i % 4]).fetch_add(0.5, std::memory_order_relaxed);
    std::atomic_ref(bins[0]) -= 0.25;
    std::atomic_ref(exchanged) += std::atomic_ref(last).exchange(i);
  });
  EXPECT_EQ(bins, (std::vector<double>{-500, 500, 500, 500}));
  EXPECT_EQ(exchanged + last, 3999 * 2000 - 1);
}

TEST(Printing, FormatsAsTheHostDoes) {
  const std::vector<char> unterminated{'a', 'b', 'c'};
  testing::internal::CaptureStdout();
  gpuc::parallel_for(100, [&](int i) {
    if (i != 42)
      return;
    std::printf("%d|%5.2f|%-6s|%.*s|%lld|%zu|%c|%#x|100%%\n", -i, i / 8.0F, names[i % 3], 2,
                unterminated.data(), -(1LL << 40), unterminated.size(), 'q', 255U);
    std::puts("a line of more than eight characters");
  });
  EXPECT_EQ(
      testing::internal::GetCapturedStdout(),
      "-42| 5.25|zero  |ab|-1099511627776|3|q|0xff|100%\na line of more than eight characters\n");
}

TEST(Printing, EveryItemsLineArrivesWhole) {
  testing::internal::CaptureStdout();
  gpuc::parallel_for(gpuc::range{10'000, 30'000}, [](int i) { std::printf("<%d>\n", i); });
  std::istringstream text(testing::internal::GetCapturedStdout());
  std::vector<std::string> lines(std::istream_iterator<std::string>(text), {});
  std::ranges::sort(lines);
  EXPECT_EQ(lines.size(), 20'000);
  EXPECT_TRUE(holds(lines, [](int i) { return "<" + std::to_string(10'000 + i) + ">"; }));
}

TEST(Failures, AssertAndTheLibrarysOwnChecks) {
  const std::array<int, 4> small{};
  const std::vector<int> in(10);
  std::vector<int> out(20);
  const auto failsAt = [](int line, const std::string &text, auto body) {
    return failsWith({text, "library_test.cpp:" + std::to_string(line)},
                     [=] { gpuc::parallel_for(20, [=](int i) { body(i); }); });
  };
  const int line = __LINE__;
  const auto asserts = [](int i) { assert(i % 7 != 6); };
  const auto indexes = [&](int i) { out[i] = small[i]; };
  const auto clamps = [&](int i) { out[i] = std::clamp(1, i, 10); };
  const auto checks = [&](int i) { out[i] = in.at(i == 3 ? 10 : 0); };
  EXPECT_TRUE(failsAt(line + 1, "assertion 'i % 7 != 6' failed", asserts));
  EXPECT_TRUE(failsAt(line + 2, "size()' failed", indexes));
  EXPECT_TRUE(failsAt(line + 3, "assertion", clamps));
  EXPECT_TRUE(failsAt(line + 4, "(which is 10)", checks));
}

TEST(Failures, ThrowAndFail) {
  EXPECT_TRUE(failsWith({"threw std::domain_error: 100% wrong"}, [] {
    gpuc::parallel_for(1000, [](int i) {
      if (i == 999)
        throw std::domain_error("100% wrong");
      if (i < 0)
        throw std::runtime_error("item " + std::to_string(i));
    });
  }));
  try {
    gpuc::parallel_for(1000, [](int i) { i == 77 ? gpuc::fail(-i) : void(); });
    ADD_FAILURE();
  } catch (const gpuc::error &failure) {
    EXPECT_EQ(failure.code(), -77);
  }
}

TEST(Library, Characters) {
  EXPECT_TRUE(agreesWithHost(384, [](int i) {
    const int c = i - 128;
    int all = 512 * (std::tolower(c) + 1) + std::toupper(c) + 1;
    for (const int answer : {std::isalnum(c), std::isalpha(c), std::isblank(c), std::iscntrl(c),
                             std::isdigit(c), std::isgraph(c), std::islower(c), std::isprint(c),
                             std::ispunct(c), std::isspace(c), std::isupper(c), std::isxdigit(c)})
      all = 2 * all + (answer != 0 ? 1 : 0);
    return all;
  }));
}

TEST(Failures, TheDeviceStaysUsableAndInputsIntact) {
  const std::vector<int> in = counting(500'000, 0);
  const gpuc::resident keep{in};
  const auto largest = [&](int bad) {
    return gpuc::reduce(
        in.size(), 0, [&](int a, int b) { return in[a] < in[b] ? b : a; },
        [&](int i) {
          if (bad > 0 && i % bad == 0)
            gpuc::fail(1);
          return i;
        });
  };
  for (const int bad : {1, 3, 499'999}) {
    EXPECT_TRUE(failsWith({"gpuc::fail(1)"}, [&] { largest(bad); }));
    EXPECT_EQ(largest(0), 499'999);
  }
}

} // namespace
