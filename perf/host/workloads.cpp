#include "perf/host/workloads.h"

#include "perf/host/shapes.h"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <map>
#include <mutex>
#include <numeric>
#include <regex>
#include <sstream>
#include <string>
#include <thread>
#include <utility>

namespace perf {
namespace {

double directCalls(int rounds) {
  double fastest = 0;
  for (int k = 1; k <= rounds; ++k)
    fastest = std::max(fastest, soundSpeedOf(k, pressureOf(k, k % 7)));
  return fastest;
}

double virtualCalls(int rounds) {
  static const auto shapes = makeShapes(30);
  double sum = 0;
  for (int k = 0; k < rounds; ++k)
    for (const auto &shape : shapes)
      sum += shape->distanceTo(k, 2);
  return sum;
}

/// An expression's tree, each of whose nodes calls its children.
std::function<double(double)> makeFormula(int depth) {
  if (depth == 0)
    return [](double x) { return pressureOf(x, 2); };
  return [left = makeFormula(depth - 1), right = makeFormula(depth / 2)](double x) {
    return left(x) - (0.5 * right(x + 1));
  };
}

double interpreter(int rounds) {
  static const auto formula = makeFormula(8);
  double sum = 0;
  for (int k = 0; k < rounds; ++k)
    sum += formula(k);
  return sum;
}

double stringsAndMaps(int rounds) {
  std::map<std::string, double> totals;
  for (int k = 0; k < rounds; ++k) {
    std::stringstream line;
    line << "a_variable_of_the_model_" << k % 500 << ' ' << k;
    std::string name;
    double value = 0;
    line >> name >> value;
    totals[name] += value;
  }
  return totals.begin()->second;
}

double regularExpressions(int rounds) {
  double found = 0;
  for (int k = 0; k < rounds; ++k) {
    const std::regex setting(R"((\w+)\s*=\s*([-+]?\d+\.?\d*(e[-+]?\d+)?))");
    const std::string deck = "state 2 density = 1.0e-2 energy = " + std::to_string(k) + " geometry";
    for (std::sregex_iterator match(deck.begin(), deck.end(), setting), end; match != end; ++match)
      found += std::stod((*match)[2]);
  }
  return found;
}

double locks(int rounds) {
  static std::mutex mutex;
  double sum = 0;
  for (int k = 0; k < rounds; ++k) {
    const std::scoped_lock lock(mutex);
    sum += pressureOf(k, 1);
  }
  return sum;
}

template <std::size_t Bytes> double allocate(int rounds) {
  for (int k = 0; k < rounds; ++k) {
    void *volatile block = std::malloc(Bytes);
    std::free(block);
  }
  return rounds;
}

/// As in a program that has run for a while, the blocks come from a gap between others. In a new
/// heap they come from its end, which takes glibc half as many instructions.
template <std::size_t Bytes> double allocateInGap(int rounds) {
  static const std::vector<std::vector<char>> neighbours = [] {
    // The C library maps a large block by itself until it has seen one of that size freed.
    allocate<2 * Bytes>(1);
    std::vector<std::vector<char>> blocks(32, std::vector<char>(Bytes + Bytes / 2));
    std::vector<char>().swap(blocks[blocks.size() - 2]);
    return blocks;
  }();
  return allocate<Bytes>(rounds);
}

double allocateWithNew(int rounds) {
  for (int k = 0; k < rounds; ++k) {
    auto *volatile block = new double;
    delete block;
  }
  return rounds;
}

struct Link {
  Link *next;
};

/// Makes a list of objects of 8 to `Most` bytes.
template <int Most> Link *makeList(int count) {
  Link *head = nullptr;
  for (int k = 0; k < count; ++k)
    head = new (::operator new(8 + 8 * (k % (Most / 8)))) Link{head};
  return head;
}

double freeList(Link *head) {
  double freed = 0;
  for (; head; ++freed)
    ::operator delete(std::exchange(head, head->next));
  return freed;
}

template <int Most = 64> double keepSmallObjects(int count) {
  return freeList(makeList<Most>(count));
}

/// Another thread frees the objects while their maker lives, which costs gpuc the most memory.
double handOverSmallObjects(int count) {
  double freed = 0;
  std::thread([&freed, head = makeList<64>(count)] { freed = freeList(head); }).join();
  return freed;
}

double allocateLists(int rounds) {
  constexpr int length = 1000;
  double freed = 0;
  for (int k = 0; k < rounds; k += length)
    freed += keepSmallObjects(length);
  return freed;
}

/// A thread on each core does all the rounds.
template <double (*Run)(int)> double onAllCores(int rounds) {
  std::vector<double> checksums(std::max(2U, std::thread::hardware_concurrency()));
  std::vector<std::thread> threads;
  threads.reserve(checksums.size());
  for (double &checksum : checksums)
    threads.emplace_back([&checksum, rounds] { checksum = Run(rounds); });
  for (std::thread &thread : threads)
    thread.join();
  return std::reduce(checksums.begin(), checksums.end());
}

} // namespace

std::span<const Workload> workloads() {
  static constexpr Workload all[] = {
      {"direct-calls", directCalls, 400'000},
      {"virtual-calls", virtualCalls, 30'000},
      {"interpreter", interpreter, 10'000},
      {"strings-and-maps", stringsAndMaps, 4000},
      {"regex", regularExpressions, 50},
      {"locks", locks, 200'000},
      {"allocate-new-8", allocateWithNew, 200'000},
      {"allocate-200", allocate<200>, 200'000},
      {"allocate-10000", allocate<10'000>, 100'000},
      {"allocate-1000000", allocate<1'000'000>, 50'000},
      {"allocate-10000-gap", allocateInGap<10'000>, 100'000},
      {"allocate-1000000-gap", allocateInGap<1'000'000>, 50'000},
      {"allocate-lists", allocateLists, 200'000},
      {"allocate-new-8-threads", onAllCores<allocateWithNew>, 1'000'000, 7},
      {"allocate-200-threads", onAllCores<allocate<200>>, 1'000'000, 7},
      {"allocate-lists-threads", onAllCores<allocateLists>, 1'000'000, 7},
      {"memory-small-objects", keepSmallObjects<>, 10'000'000, 1},
      {"memory-smallest-objects", keepSmallObjects<8>, 10'000'000, 1},
      {"memory-handed-over", handOverSmallObjects, 10'000'000, 1}};
  return all;
}

} // namespace perf
