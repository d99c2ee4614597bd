// Seeded sequences of launches give the same bits as they do with a wait after each. Only a launch
// decides what is fused, so one interpreter with a kernel of each shape serves for all sequences.
#include "testsuite/support/checks.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <execution>
#include <numeric>
#include <random>

namespace {

enum class Kind : std::uint8_t {
  Multiply,
  Add,
  Fill,
  Clamp,
  TwoResults,
  Pairs,
  Strided,
  Reversed,
  Stencil,
  Rows,
  Transposed,
  Bytes,
  Gather,
  Scatter,
  Renumber,
  ByElement,
  Transform,
  StandardGather,
  Scratch,
  Sum,
  HostRead,
  HostWrite,
  HostCopy,
  Failure,
  MayExit,
  Count
};

struct Operation {
  Kind kind;
  /// These three are positions in the arrays, as if those followed each other.
  int to, from, other;
  int first, items;
  /// This is a stride, or else a number of columns.
  int step;
};

constexpr int arrayCount = 5;
constexpr int margin = 64;

struct Program {
  int items;
  std::vector<Operation> operations;

  [[nodiscard]] int arrayLength() const { return 3 * items + 2 * margin; }
};

/// Most choices are the usual one, so that long stretches can be fused.
Program draw(unsigned seed, int items) {
  std::mt19937 random(seed);
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  const int rarity = 2 + below(12);
  const auto rarely = [&](int value, int usual) { return below(rarity) == 0 ? value : usual; };
  Program program{items, {}};
  const auto place = [&] {
    const int array = below(arrayCount), shift = below(5) - 2;
    return array * program.arrayLength() + margin + rarely(shift, 0) + rarely(items, 0);
  };
  const int favourite = below(static_cast<int>(Kind::Count));
  for (int left = 2 + below(seed % 16 == 0 ? 150 : 24); left > 0; --left) {
    const int any = below(static_cast<int>(Kind::Count)), plain = below(5);
    const int shorter = 1 + below(items), step = 1 + below(9), first = below(3);
    program.operations.push_back({static_cast<Kind>(below(3) == 0 ? any : rarely(favourite, plain)),
                                  place(), place(), place(), rarely(first, 0),
                                  rarely(shorter, items), rarely(step, 4)});
  }
  return program;
}

struct Data {
  std::array<double *, arrayCount> arrays;
  int length;
  int *list;
  double *junk;
  /// Every value that the host has seen goes into this.
  std::uint64_t trace = 0;
  double scalar = 0.75;

  [[nodiscard]] double *at(int place) const { return arrays[place / length] + place % length; }
  void note(double value) { trace = 31 * trace + std::bit_cast<std::uint64_t>(value); }
};

void launchFlat(const Operation &op, Data &data, int listed) {
  double *to = data.at(op.to), *other = data.at(op.other);
  const double *from = data.at(op.from);
  const double c = data.scalar;
  const int n = op.items, stride = op.step % 2 + 1;
  int *list = data.list;
  const gpuc::range all{op.first, op.first + n};
  switch (op.kind) {
  case Kind::Multiply:
    return gpuc::parallel_for(all, [=](int i) { to[i] = from[i] * c; });
  case Kind::Add:
    return gpuc::parallel_for(all, [=](int i) { to[i] = from[i] + other[i]; });
  case Kind::Fill:
    return gpuc::parallel_for(all, [=](int i) { to[i] = c + i / 7.0; });
  case Kind::Clamp:
    return gpuc::parallel_for(all, [=](int i) {
      if (std::abs(from[i]) > 3)
        to[i] = std::sqrt(std::abs(from[i])) * c - 1;
    });
  case Kind::TwoResults:
    return gpuc::parallel_for(all, [=](int i) {
      to[i] = from[i] - c;
      other[i] += from[i] / 3;
    });
  case Kind::Pairs:
    return gpuc::parallel_for(n, [=](std::int64_t i) {
      to[2 * i] = from[2 * i + 1];
      to[2 * i + 1] += c;
    });
  case Kind::Strided:
    return gpuc::parallel_for(n, [=](std::int64_t i) { to[stride * i] = from[2 * i] - 1; });
  case Kind::Reversed:
    return gpuc::parallel_for(n, [=](int i) { to[n - 1 - i] = from[n - 1 - i] + other[i]; });
  case Kind::Stencil:
    return gpuc::parallel_for(all, [=](int i) { to[i] = 0.5 * (from[i - 1] + from[i + 1]); });
  case Kind::Bytes:
    return gpuc::parallel_for(n, [=, bytes = reinterpret_cast<const unsigned char *>(from),
                                  width = 4 * stride](int i) { to[i] = bytes[i * width + 3]; });
  case Kind::Gather:
    return gpuc::parallel_for(n, [=](int i) { to[i] = from[list[i]] + c; });
  case Kind::Scatter:
    return gpuc::parallel_for(n, [=](int i) { to[list[i]] = from[i] - c; });
  case Kind::Renumber:
    return gpuc::parallel_for(listed, [=](int i) { list[i] = listed - 1 - list[i]; });
  default:
    const double &element = other[n / 2];
    return gpuc::parallel_for(all, [=, &element](int i) { to[i] = from[i] - element; });
  }
}

void launchGrid(const Operation &op, Data &data) {
  double *to = data.at(op.to);
  const double *from = data.at(op.from);
  const int columns = op.step, rows = op.items / columns, pitch = columns + op.first;
  if (op.kind == Kind::Rows)
    gpuc::parallel_for(gpuc::grid{rows, columns}, [=](int j, int i) {
      to[j * columns + i] = from[j * std::min(pitch, 2 * columns) + i] + j;
    });
  else
    gpuc::parallel_for(gpuc::grid{rows, columns},
                       [=](int j, int i) { to[i * rows + j] = from[i * rows + j] - i; });
}

/// A standard algorithm would take a race to the host, so these use arrays whole.
void callStandard(const Operation &op, Data &data) {
  const int array = op.from / data.length;
  double *from = data.arrays[array] + margin;
  if (op.kind == Kind::Transform)
    std::transform(std::execution::par, from, from + op.items,
                   data.arrays[op.to / data.length] + margin, [](double x) { return 1 - x; });
  else
    std::transform(std::execution::par, data.list, data.list + op.items,
                   data.arrays[(array + 1) % arrayCount] + margin, [=](int k) { return from[k]; });
}

void passThroughScratch(const Operation &op, Data &data) {
  double *to = data.at(op.to);
  const double *from = data.at(op.from);
  auto *scratch = new double[op.items];
  gpuc::parallel_for(op.items, [=](int i) { scratch[i] = from[i] * from[i]; });
  gpuc::parallel_for(op.items, [=](int i) { to[i] = 1 / (scratch[i] + 1); });
  delete[] scratch;
}

/// Returns false for an early exit.
bool perform(const Operation &op, Data &data, int listed) {
  double *to = data.at(op.to);
  const double *from = data.at(op.from);
  switch (op.kind) {
  case Kind::Rows:
  case Kind::Transposed:
    launchGrid(op, data);
    break;
  case Kind::Transform:
  case Kind::StandardGather:
    callStandard(op, data);
    break;
  case Kind::Scratch:
    passThroughScratch(op, data);
    break;
  case Kind::Sum:
    data.scalar = 1 / (1 + gpuc::reduce(op.items, 0.0, gpuc::maximum(),
                                        [=](int i) { return std::abs(from[i]); }));
    break;
  case Kind::HostRead:
    data.note(from[op.items / 2]);
    break;
  case Kind::HostWrite:
    to[op.items / 3] = op.step;
    break;
  case Kind::HostCopy:
    std::memmove(to, from, op.items / 2 * sizeof *to);
    break;
  case Kind::Failure:
    // What the earlier launches write must be whole.
    gpuc::parallel_for(op.items, [=, junk = data.junk, bad = op.items / op.step](int i) {
      if (i == bad)
        gpuc::fail(7);
      junk[i] = from[i];
    });
    gpuc::synchronize();
    break;
  case Kind::MayExit:
    return from[op.items / 2] < 50;
  default:
    launchFlat(op, data, listed);
  }
  return true;
}

/// No call here is foreign, so that the CPU holds launches back too.
void runFrom(const Program &program, Data &data, std::size_t &next, bool waits) {
  while (next < program.operations.size()) {
    if (!perform(program.operations[next++], data, program.items))
      break;
    if (waits)
      gpuc::synchronize();
  }
  next = program.operations.size();
}

template <template <class...> class Array>
std::vector<double> resultsOf(const Program &program, bool waits) {
  const int length = program.arrayLength();
  std::vector<Array<double>> arrays;
  Array<int> list(program.items);
  Array<double> junk(program.items);
  Data data{{}, length, list.data(), junk.data()};
  for (int k = 0; k < arrayCount; ++k) {
    data.arrays[k] = arrays.emplace_back(length).data();
    std::iota(data.arrays[k], data.arrays[k] + length, 0.1 * k - 20);
  }
  std::iota(data.list, data.list + program.items, 0);
  std::rotate(data.list, data.list + program.items / 3, data.list + program.items);

  std::vector<double> results;
  for (std::size_t next = 0; next < program.operations.size();) {
    try {
      runFrom(program, data, next, waits);
    } catch (const gpuc::error &failure) {
      results.insert(results.end(),
                     {static_cast<double>(next), static_cast<double>(failure.code())});
    }
  }
  for (const Array<double> &array : arrays)
    results.insert(results.end(), array.begin(), array.end());
  results.push_back(std::bit_cast<double>(data.trace));
  return results;
}

void check(unsigned seed, int items) {
  const Program program = draw(seed, items);
  const auto run = seed % 2 == 0 ? resultsOf<gpuc::buffer> : resultsOf<std::vector>;
  const std::vector<double> fused = run(program, false), apart = run(program, true);
  ASSERT_EQ(fused.size(), apart.size()) << "seed " << seed;
  const auto bits = [](double value) { return std::bit_cast<std::uint64_t>(value); };
  const auto [mine, theirs] = std::ranges::mismatch(fused, apart, {}, bits, bits);
  ASSERT_TRUE(mine == fused.end()) << "seed " << seed << ": result " << mine - fused.begin()
                                   << " is " << *mine << ", and not " << *theirs;
}

TEST(SlowFusion, KeepsTheBitsOfSeededSequences) {
  constexpr std::array sizes{1, 40, 600, 1024, 1025, 2500, 4100};
  for (unsigned seed = 0; seed < 5000 && !HasFailure(); ++seed)
    check(seed, sizes[seed % sizes.size()]);
}

/// Only these are large enough for the CPU to hold them back, where it works in place.
TEST(SlowFusion, KeepsTheBitsOfLargeSequences) {
  for (unsigned seed = 1; seed < 200 && !HasFailure(); ++seed)
    check(seed, 140'000 + static_cast<int>(seed));
}

/// A GPU's threads take several of so many items, and fetch ahead.
TEST(SlowFusion, KeepsTheBitsOfVeryLargeSequences) {
  for (unsigned seed = 1; seed < 6 && !HasFailure(); ++seed)
    check(seed, 2'100'000 + static_cast<int>(seed));
}

} // namespace
