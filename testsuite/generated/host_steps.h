// What generated host programs are made of. The programs of a file share these few kernels.
#pragma once

#include <gpuc/gpuc.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <iostream>
#include <memory>
#include <span>
#include <thread>
#include <unistd.h>
#include <vector>

namespace generated {

using Word = std::uint32_t;
using Vector = std::vector<Word>;
using Span = std::span<Word>;

/// Writes or reads `y`, and reads `x`. Each has at least four elements, and they do not overlap.
using Step = Word(Span y, Span x, Word k);

struct Thrown {
  Word value;
};

// Steps with launches.

[[gnu::always_inline]] inline Word add(Span y, Span x, Word k) {
  gpuc::parallel_for(std::min(y.size(), x.size()),
                     [&](std::size_t i) { y[i] = 3 * y[i] + x[i] + k; });
  return 1;
}

[[gnu::always_inline]] inline Word blur(Span y, Span x, Word k) {
  gpuc::parallel_for(gpuc::range{1, std::min(y.size(), x.size()) - 1},
                     [=](std::size_t i) { y[i] = x[i - 1] + 5 * x[i + 1] + k; });
  return 2;
}

/// It does not use `x`.
[[gnu::always_inline]] inline Word paint(Span y, Span, Word k) {
  gpuc::parallel_for(y.size(), [&](std::size_t i) { y[i] = k + 7 * Word(i); });
  return 3;
}

[[gnu::always_inline]] inline Word gather(Span y, Span x, Word k) {
  gpuc::parallel_for(y.size(), [&](std::size_t i) { y[i] += x[(y[i] + k) % x.size()]; });
  return 4;
}

[[gnu::always_inline]] inline Word total(Span, Span x, Word k) {
  return gpuc::reduce(x.size(), k, std::plus<>{},
                      [&](std::size_t i) { return x[i] * Word(2 * i + 1); });
}

/// Its kernel gets a scalar that it writes, and one that it reads, by reference.
[[gnu::always_inline]] inline Word tally(Span y, Span x, Word k) {
  Word &counter = y[k % y.size()];
  const Word &weight = x[k % x.size()];
  gpuc::parallel_for(x.size(), [&](std::size_t i) { gpuc::atomic_add(counter, x[i] ^ weight); });
  return 5;
}

[[gnu::always_inline]] inline Word fail(Span, Span x, Word k) {
  return gpuc::reduce(x.size(), k, std::plus<>{}, [&](std::size_t i) {
    if (i == 1 && (x[i] + k) % 3 == 0)
      gpuc::fail(1);
    return x[i];
  });
}

// Steps on the host.

[[gnu::always_inline]] inline Word peek(Span y, Span x, Word k) {
  return y[k % y.size()] + x.back();
}

[[gnu::always_inline]] inline Word poke(Span y, Span x, Word k) {
  y[k % y.size()] = x.front() + k;
  return 6;
}

[[gnu::always_inline]] inline Word scale(Span y, Span x, Word k) {
  for (std::size_t i = 0; i < std::min(y.size(), x.size()); ++i)
    y[i] = y[i] * 5 + (x[i] ^ k);
  return 7;
}

[[gnu::always_inline]] inline Word backwards(Span, Span x, Word k) {
  const std::ptrdiff_t stride = 1 + k % 5;
  for (auto i = std::ssize(x) - 1; i >= 0; i -= stride)
    k = 31 * k + x[i];
  return k;
}

[[gnu::always_inline]] inline Word columns(Span y, Span, Word k) {
  const std::size_t width = 1 + k % 4, height = y.size() / width;
  for (std::size_t i = 0; i < width; ++i)
    for (std::size_t j = 0; j < height; ++j)
      y[j * width + i] += Word(i + j) + k;
  return 8;
}

[[gnu::always_inline]] inline Word sift(Span y, Span x, Word k) {
  for (std::size_t i = 0; i < std::min(y.size(), x.size()); ++i)
    if ((x[i] & 2) != 0)
      y[i] = k;
  return 9;
}

[[gnu::always_inline]] inline Word chase(Span y, Span x, Word k) {
  for (int hop = 0; hop < 40; ++hop)
    k += y[x[k % x.size()] % y.size()]++;
  return k;
}

[[gnu::always_inline]] inline Word seek(Span, Span x, Word k) {
  return std::ranges::find_if(x, [&](Word each) { return (each ^ k) % 61 == 0; }) - x.begin();
}

[[gnu::always_inline]] inline Word duplicate(Span y, Span x, Word) {
  std::memcpy(y.data(), x.data(), std::min(y.size_bytes(), x.size_bytes()));
  return 10;
}

[[gnu::always_inline]] inline Word shift(Span y, Span, Word k) {
  const Span low = y.first(y.size() - k % 4), high = y.last(low.size());
  k % 8 < 4 ? std::memmove(low.data(), high.data(), low.size_bytes())
            : std::memmove(high.data(), low.data(), low.size_bytes());
  return 18;
}

[[gnu::always_inline]] inline Word clear(Span y, Span, Word k) {
  std::memset(y.data(), static_cast<int>(k % 251), y.size_bytes() / 2);
  return 11;
}

[[gnu::always_inline]] inline Word compare(Span y, Span x, Word) {
  return std::memcmp(y.data(), x.data(), std::min(y.size_bytes(), x.size_bytes())) < 0 ? 12 : 13;
}

[[gnu::always_inline]] inline Word order(Span y, Span, Word) {
  std::sort(y.begin(), y.end());
  return 14;
}

[[gnu::always_inline]] inline Word toss(Span, Span x, Word k) {
  if ((x[1] + k) % 3 == 0)
    throw Thrown{x[2]};
  return 15;
}

struct Quad {
  Word a, b, c, d, e, f;
};

[[gnu::noinline]] inline Word sumOf(Quad q) { return q.a + 2 * q.b + 3 * q.c + q.d + q.e + q.f; }

[[gnu::always_inline]] inline Word byValue(Span, Span x, Word) {
  return x.size_bytes() < sizeof(Quad) ? 0 : sumOf(*reinterpret_cast<const Quad *>(x.data()));
}

[[gnu::always_inline]] inline Word show(Span y, Span x, Word k) {
  if (k % 2 == 0)
    std::printf("%u ", x[k % x.size()]);
  else
    std::cout << y[k % y.size()] << ' ' << std::flush;
  return 16;
}

/// The system reads one span, and writes the other.
[[gnu::always_inline]] inline Word throughFile(Span y, Span x, Word k) {
  std::FILE *file = std::tmpfile();
  const std::size_t bytes = std::min(y.size_bytes(), x.size_bytes());
  const std::size_t written =
      k % 2 == 0 ? std::fwrite(x.data(), 1, bytes, file) : write(fileno(file), x.data(), bytes);
  std::fseek(file, 0, SEEK_SET);
  const std::size_t taken =
      k % 4 < 2 ? std::fread(y.data(), 1, bytes, file) : pread(fileno(file), y.data(), bytes, 0);
  std::fclose(file);
  return written + taken;
}

// Steps with both.

inline Word recurse(Span y, Span x, Word k) {
  if (y.size() < 8 || k % 4 == 0)
    return add(y, x, k);
  const Word first = recurse(y.first(y.size() / 2), x, k - 1);
  y.back() += y.front();
  return first + recurse(y.last(y.size() / 2), x, k - 1);
}

/// The vector's next life is likely to have the same address.
inline Word scratch(Span y, Span x, Word k) {
  Vector own(x.size());
  add(own, x, k);
  return blur(y, own, k);
}

inline Word staged(Span y, Span x, Word k) {
  gpuc::buffer<Word> own(x.size(), gpuc::uninitialized);
  paint(Span(own.data(), own.size()), x, k);
  add(Span(own.data(), own.size()), x, k);
  own.write()[k % own.size()] += y.front();
  blur(y, Span(own.data(), own.size()), k);
  return own.read()[1];
}

/// Each launch outgrows the last one's copy, at one end or both.
inline Word widen(Span y, Span x, Word k) {
  for (std::size_t margin = y.size() / 2 - 1; margin > 0; margin = margin * 3 / 4) {
    add(y.first(y.size() - (k % 3 == 0 ? 0 : margin)).subspan(k % 3 == 1 ? 0 : margin), x, k);
    y[margin - 1] += y[margin];
  }
  return 17;
}

inline Word onStack(Span y, Span x, Word k) {
  std::array<Word, 12> own{};
  add(own, x, k);
  return gather(y, own, k);
}

template <Step &Callee> [[gnu::noinline]] Word outlined(Span y, Span x, Word k) {
  return Callee(y, x, k);
}

/// Another file might change it.
template <Step &Callee> inline Step *pointerTo = Callee;

/// At least four elements, from a vector of at least eight.
inline Span slice(Span all, std::size_t first, std::size_t most) {
  const Span rest = all.subspan(first % (all.size() - 4));
  return rest.first(std::min(rest.size(), 4 + most));
}

// These are defined in host_support.cpp, so a program's file cannot see into them.

Vector makeVector(std::size_t size, Word seed);
Word hashOf(Span words);
Span disguise(Span words);
/// A stream whose buffer adds what `watched` holds to `sum` at each character.
std::unique_ptr<std::ostream> makeSpyingStream(const Vector &watched, Word &sum);

// host_elsewhere.cpp is compiled once for each place, and defines the rest.

enum class Place : std::uint8_t { OtherFile, FileWithoutKernels, SharedLibrary, OtherCompiler };

/// That place's own copy of a step.
template <Place, Step &Callee> Word at(Span y, Span x, Word k);
/// Calls the step, and uses both spans before and after that.
template <Place> Word callBack(Step *step, Span y, Span x, Word k);
/// Moves the elements to a new allocation of that size.
template <Place> void regrow(Vector &words, std::size_t size);
/// Runs the two in threads of their own. Neither may throw.
template <Place>
void runTogether(void (*first)(void *), void *firstState, void (*second)(void *),
                 void *secondState);

template <Place Where, class First, class Second> void together(First first, Second second) {
  runTogether<Where>([](void *state) { (*static_cast<First *>(state))(); }, &first,
                     [](void *state) { (*static_cast<Second *>(state))(); }, &second);
}

/// A thread that is handed data by atomic operations alone.
template <Place> class Worker {
public:
  Worker();
  ~Worker();

  [[gnu::always_inline]] Word run(Step *step, Span y, Span x, Word k) {
    task = {step, y, x, k};
    state.store(State::Busy, std::memory_order_release);
    // A call would bring the data back, and hide a store that does not.
    while (state.load(std::memory_order_acquire) == State::Busy)
      ;
    return task.k;
  }

private:
  enum class State { Idle, Busy, Ended };
  struct Task {
    Step *step;
    Span y, x;
    Word k;
  };

  Task task{};
  std::atomic<State> state = State::Idle;
  std::thread thread;
};

struct Program {
  int number;
  Word (*run)();
};

/// Defined by the generated file.
std::span<const Program> programs();

} // namespace generated
