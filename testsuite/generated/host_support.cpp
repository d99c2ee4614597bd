// What generated host programs cannot see into, and their main function.
#include "testsuite/generated/host_steps.h"

#include <string>

namespace generated {
namespace {

class SpyingStream : std::streambuf, public std::ostream {
public:
  SpyingStream(const Vector &vector, Word &result)
      : std::ostream(this), watched(vector), sum(result) {}

private:
  int overflow(int character) override {
    sum = 3 * sum + watched.front() + watched[watched.size() / 2];
    return character;
  }

  const Vector &watched;
  Word &sum;
};

} // namespace

Vector makeVector(std::size_t size, Word seed) {
  Vector words(size);
  for (Word &word : words)
    word = (seed = 1664525 * seed + 1013904223) >> 4;
  return words;
}

Word hashOf(Span words) {
  Word hash = words.size();
  for (const Word word : words)
    hash = (hash ^ word) * 16777619 + (hash >> 13);
  return hash;
}

Span disguise(Span words) { return words; }

std::unique_ptr<std::ostream> makeSpyingStream(const Vector &watched, Word &sum) {
  return std::make_unique<SpyingStream>(watched, sum);
}

} // namespace generated

/// Runs the program with the given number, or all of them.
int main(int argc, char **argv) {
  for (const generated::Program &program : generated::programs()) {
    if (argc > 1 && std::to_string(program.number) != argv[1])
      continue;
    std::printf("program %d: ", program.number);
    std::printf("= %u\n", program.run());
  }
}
