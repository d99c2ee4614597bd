// Each row of "What crosses the boundary" that is allowed.
#include "testsuite/support/checks.h"

#include <atomic>
#include <map>
#include <span>
#include <valarray>

namespace {

struct Field {
  double *cells;
  int nx, ny;
};

template <class T> struct Owner {
  std::size_t count;
  std::unique_ptr<T[]> elements;
};

} // namespace

template <> struct gpuc::buffer_traits<Field> {
  static std::size_t cells(const Field &field) { return field.nx * field.ny; }
};

template <class T> struct gpuc::buffer_traits<Owner<T>> {
  static std::size_t elements(const Owner<T> &owner) { return owner.count; }
};

namespace {

TEST(Values, ByCopyByReferenceAndConstexpr) {
  constexpr int limit = 5;
  char letter = 'a';
  double scale = 0.5;
  std::pair<short, float> pair{3, 4};
  std::vector<double> out(9);
  gpuc::parallel_for(9, [&, letter](int i) {
    out[i] = std::min(i, limit) * scale + letter + pair.first * pair.second;
  });
  EXPECT_TRUE(holds(out, [](int i) { return std::min(i, 5) * 0.5 + 97 + 12; }));
}

template <std::size_t Count> void checkTable() {
  std::array<int, Count> table{};
  std::iota(table.begin(), table.end(), 10);
  std::vector<int> out(Count);
  gpuc::parallel_for(Count, [&out, table](int i) { out[i] = table[Count - 1 - i] + table[0]; });
  EXPECT_TRUE(holds(out, [](std::size_t i) { return Count + 19 - i; }));
}

TEST(Values, IndexedAtRunTimeAndLargerThanTheParameterSpace) {
  checkTable<5>();
  checkTable<900>();
  checkTable<20'000>();
}

TEST(Values, MoreScalarsThanTheParameterSpaceHolds) {
  std::array<double, 600> terms{};
  std::iota(terms.begin(), terms.end(), 1);
  double sum = 0;
  gpuc::parallel_for(1, [&](int) {
    sum = [&]<std::size_t... K>(std::index_sequence<K...>) {
      double total = 0;
      [[maybe_unused]] const double steps[] = {(total += terms[K])...};
      return total;
    }(std::make_index_sequence<600>{});
  });
  EXPECT_EQ(sum, 300 * 601);
}

TEST(Values, MembersIndexedAsAnArray) {
  struct Body {
    std::vector<int> out = std::vector<int>(3);
    int x = 4, y = 5, z = 6;
  } body;
  gpuc::parallel_for(3, [&](int i) { body.out[i] = (&body.x)[i]; });
  EXPECT_EQ(body.out, (std::vector{4, 5, 6}));
}

TEST(Values, AShortTextBeforeMembersThatCannotCross) {
  struct Label {
    char text[3] = "ab";
    std::span<int> unused;
    std::string name;
  } label;
  const auto checksum = [&](int) {
    int sum = 0;
    for (const char *letter = label.text; *letter != '\0'; ++letter)
      sum += *letter;
    return sum;
  };
  EXPECT_EQ(gpuc::reduce(1, 0, std::plus<>{}, checksum), 'a' + 'b');
}

TEST(Containers, SpansAndViewsCopiedInTheKernel) {
  std::vector<int> a(6, 1);
  std::vector<int> b(6, 2);
  std::vector<std::size_t> sizes(6);
  const std::array views{gpuc::view(a, 2, 3), gpuc::view(b, 3, 2)};
  gpuc::parallel_for(6, [&, views](int i) {
    const std::span<int> both[] = {a, std::span(b).first(5)};
    sizes[i] = both[i % 2].size();
    const auto chosen = views[i % 2];
    if (i < 2)
      gpuc::atomic_add(chosen(1, 1), gpuc::atomic_load(both[i][0]));
  });
  EXPECT_EQ(sizes, (std::vector<std::size_t>{6, 5, 6, 5, 6, 5}));
  EXPECT_EQ(a[4], 2);
  EXPECT_EQ(b[3], 4);
}

TEST(Written, FlagCounterAndArray) {
  bool flag = false;
  std::atomic<int> count = 5;
  std::array<float, 100> squares{};
  int plain[3][4] = {};
  gpuc::parallel_for(100, [&](int i) {
    if (i == 42)
      flag = true;
    ++count;
    squares[i] = static_cast<float>(i * i);
    if (i < 11)
      plain[i / 4][i % 4] = i;
  });
  EXPECT_TRUE(flag);
  EXPECT_EQ(count, 105);
  EXPECT_TRUE(holds(squares, [](std::size_t i) { return i * i; }));
  EXPECT_EQ(plain[2][2], 10);
  EXPECT_EQ(plain[2][3], 0);
}

TEST(Written, AMutableMemberOfAConstObject) {
  struct Cache {
    int factor = 3;
    mutable int last = 0;
  };
  const Cache cache;
  gpuc::parallel_for(1, [&](int) { cache.last = 2 * cache.factor; });
  EXPECT_EQ(cache.last, 6);
}

TEST(Written, TheMembersOfAFunctionObject) {
  struct Fill {
    std::array<int, 4> cells{};
    void operator()(int i) { cells[i] = i + 1; }
  } fill;
  gpuc::parallel_for(4, fill);
  EXPECT_EQ(fill.cells, (std::array{1, 2, 3, 4}));
}

TEST(Containers, OfEveryKind) {
  static constexpr std::array<int, 4> readOnlyMemory{1, 2, 3, 4};
  const std::span<const int, 4> fixed(readOnlyMemory);
  const std::valarray<int> array{10, 20, 30, 40};
  const std::initializer_list<int> list{100, 200, 300, 400};
  std::vector<int> copied{1000, 2000, 3000, 4000};
  std::vector<int> out(6);
  const std::span<int> middle = std::span(out).subspan(1, 4);
  gpuc::parallel_for(4, [=, &array, wrapped = std::cref(copied)](int i) {
    middle[i] = fixed[i] + array[i] + list.begin()[i] + copied[i] + wrapped.get()[i];
  });
  EXPECT_EQ(out, (std::vector{0, 2111, 4222, 6333, 8444, 0}));
}

TEST(Containers, SizesIteratorsAndEmptyOnes) {
  const std::vector<int> some{1, 2, 3};
  const std::vector<int> none;
  const std::vector<int> onlyMeasured(77);
  std::vector<std::size_t> out(4);
  gpuc::parallel_for(1, [&](int) {
    out[0] = std::accumulate(some.begin(), some.end(), 0) + some.back();
    out[1] = std::accumulate(none.begin(), none.end(), none.empty() ? 5 : 6);
    out[2] = onlyMeasured.size();
    out.back() = onlyMeasured.data() != nullptr ? 1 : 0;
  });
  EXPECT_EQ(out, (std::vector<std::size_t>{9, 5, 77, 1}));
}

template <std::size_t Count> void checkArrayOfVectors() {
  struct Species {
    int visits = 0;
    std::vector<int> cells;
  };
  std::array<Species, Count> species;
  for (std::size_t k = 0; k < Count; ++k)
    species[k].cells.assign(k + 1, static_cast<int>(k));
  gpuc::parallel_for(Count, [&](int k) {
    for (int &cell : species[k].cells)
      species[k].visits += ++cell;
  });
  for (std::size_t k = 0; k < Count; ++k) {
    EXPECT_EQ(species[k].cells, std::vector<int>(k + 1, k + 1));
    EXPECT_EQ(species[k].visits, (k + 1) * (k + 1));
  }
}

TEST(Containers, AnArrayOfVectorsIndexedAtRunTime) {
  checkArrayOfVectors<3>();
  checkArrayOfVectors<200>();

  std::array<std::vector<int>, 3> fields{counting(50, 0), counting(50, 100), counting(50, 200)};
  gpuc::parallel_for(50, [&](int i) {
    int sum = 0;
    for (const std::vector<int> &field : fields)
      sum += field[i];
    fields[i % 3][i] = sum;
  });
  EXPECT_EQ(fields[1][4], 312);
  EXPECT_EQ(fields[2][4], 204);
}

TEST(Containers, PointersThatAreSwappedOrChosen) {
  std::vector<int> a(100, 1);
  std::vector<int> b(100, 0);
  std::vector<int> larger(100);
  const int steps = 5;
  gpuc::parallel_for(100, [&, count = steps](int i) {
    int *from = a.data();
    int *to = b.data();
    for (int step = 0; step < count; ++step) {
      to[i] = 2 * from[i];
      std::swap(from, to);
    }
    larger[i] = std::max(a[i], b[i]);
  });
  EXPECT_EQ(a, std::vector(100, 16));
  EXPECT_EQ(larger, std::vector(100, 32));
}

class Simulation {
public:
  explicit Simulation(int n) : mesh{counting(n, 0.0), 2.0} {}
  virtual ~Simulation() = default;
  std::vector<double> advance() {
    step();
    return mesh.cells;
  }

private:
  void step() {
    gpuc::parallel_for(mesh.cells.size(), [this](std::size_t i) { mesh.cells[i] = next(i); });
  }
  [[nodiscard]] double next(std::size_t i) const {
    return mesh.cells[i] * mesh.width + weights[i % 2];
  }

  [[maybe_unused]] std::map<std::string, int *> untouched;
  struct {
    std::vector<double> cells;
    double width;
  } mesh;
  double weights[2] = {0.25, 0.5};
};

TEST(Objects, APrivateMethodUsesMembersThroughThis) {
  EXPECT_EQ(Simulation(3).advance(), (std::vector{0.25, 2.5, 4.25}));
}

template <class Derived> struct Runs { // NOLINT(bugprone-crtp-constructor-accessibility)
  void run(int n) {
    gpuc::parallel_for(n, [this](int i) { static_cast<Derived *>(this)->update(i); });
  }
};

struct Padding {
  std::string name = "first base";
};

struct Offsets {
  std::array<int, 3> offsets{10, 20, 30};
};

struct Derived : Runs<Derived>, Padding, Offsets {
  std::vector<int> cells = std::vector<int>(3);
  void update(int i) { cells[i] = offsets.data()[i]; } // NOLINT(readability-*): through a pointer.
};

TEST(Objects, BasesAndTheirDerivedClass) {
  Derived object;
  object.run(3);
  EXPECT_EQ(object.cells, (std::vector{10, 20, 30}));
}

TEST(Objects, LambdasWithinLambdas) {
  const std::vector<int> in = counting(10, 1);
  const auto twice = [&in](int i) { return 2 * in[i]; };
  const auto shifted = [twice, by = 7](auto i) { return twice(i) + by; };
  std::vector<int> out(10);
  gpuc::parallel_for(10, [&](auto i) { out[i] = shifted(i); });
  EXPECT_TRUE(holds(out, [](std::size_t i) { return 2 * i + 9; }));
}

TEST(Objects, TypesWithATrait) {
  std::vector<double> storage(12, 1);
  const Field field{storage.data(), 4, 3};
  Owner<int> owner{12, std::make_unique<int[]>(12)};
  gpuc::parallel_for(gpuc::grid{field.ny, field.nx}, [&owner, field](int j, int i) {
    field.cells[j * field.nx + i] += j;
    owner.elements[j * field.nx + i] = i;
  });
  EXPECT_TRUE(holds(storage, [](std::size_t k) { return k / 4 + 1; }));
  EXPECT_TRUE(holds(std::span(owner.elements.get(), 12), [](std::size_t k) { return k % 4; }));
}

void add(const std::vector<int> &x, std::vector<int> &y) {
  gpuc::parallel_for(y.size(), [&](std::size_t i) { y[i] += x[i]; });
}

void exchange(std::vector<int> &x, std::vector<int> &y) {
  gpuc::parallel_for(y.size(), [&](std::size_t i) {
    const int kept = y[i];
    x[i] = 0;
    y[i] = kept;
  });
}

TEST(Aliasing, OneArrayIsBothInputAndOutput) {
  std::vector<int> x = counting(1001, 0);
  add(x, x);
  EXPECT_TRUE(holds(x, [](std::size_t i) { return 2 * i; }));
  exchange(x, x);
  EXPECT_TRUE(holds(x, [](std::size_t i) { return 2 * i; }));
}

TEST(Aliasing, OverlappingSpansAreOneBuffer) {
  std::vector<int> all = counting(200, 0);
  const std::span<int> even = all;
  const std::span<int> odd = std::span(all).subspan(1);
  gpuc::parallel_for(100, [=](int i) {
    odd[2 * i] = -i;
    even[2 * i] = even[2 * i + 1];
  });
  EXPECT_TRUE(holds(all, [](int i) { return -(i / 2); }));
}

TEST(Aliasing, AddressesCompareAsOnTheHost) {
  const auto same = [](const std::array<int, 4> &a, const std::array<int, 4> &b) {
    return gpuc::reduce(4, 0, std::plus<>{}, [&](int i) { return &a == &b ? a[i] : -b[i]; });
  };
  const std::array<int, 4> first{1, 1, 1, 1};
  const std::array<int, 4> second = first;
  EXPECT_EQ(same(first, first), 4);
  EXPECT_EQ(same(first, second), -4);
}

TEST(Aliasing, AValueWithinAWrittenBufferIsRefused) {
  std::vector<double> cells(10, 2.0);
  const double &factor = cells[0];
  EXPECT_TRUE(failsWith({"boundary_test.cpp:", "'factor' refers to a part of 'cells'"},
                        [&] { gpuc::parallel_for(10, [&](int i) { cells[i] *= factor; }); }));
  EXPECT_EQ(cells, std::vector(10, 2.0));
}

} // namespace
