// Runs each launch on standard input in the oracle and then under gpuc, and prints two lines:
//
//   RACY OUT-OF-BOUNDS STRAY-POINTER SIZE...
//   AS-ORACLE UNCHANGED CONTAINED [MESSAGE]      or "-" if there is nothing to launch
//
// It reports facts only; safety_report.py judges them.
#include "testsuite/generated/safety_oracle.h"

#include <gpuc/error.hpp>

#include <iostream>
#include <random>
#include <string>
#include <unordered_map>
#include <vector>

namespace safetytest {
namespace {

/// No buffer has more elements.
constexpr std::int64_t capacity = 4096;

/// Each buffer has a slot of memory. All of it that no buffer covers is a guard zone.
constexpr std::size_t slotBytes = 64 << 10, leadingGuardBytes = 8 << 10;

constexpr std::size_t elementSize(int buffer) {
  return buffer == Records ? sizeof(Record) : sizeof(int);
}

struct Placement {
  std::size_t firstByte;
  bool fitted, written;
  std::int64_t size;
};
using Placements = std::array<Placement, BufferCount>;

struct Launch {
  std::size_t kernel;
  oracle::Range axes[3];
  std::vector<std::int64_t> parameters;
  std::array<int, 8> table;
  Placements buffers;

  [[nodiscard]] Inputs inputs() const { return {parameters.data(), table}; }
};

bool read(std::istream &in, Launch &launch) {
  std::size_t count = 0;
  in >> launch.kernel;
  for (oracle::Range &axis : launch.axes)
    in >> axis.lo >> axis.hi;
  in >> count;
  launch.parameters.resize(count);
  for (std::int64_t &value : launch.parameters)
    in >> value;
  for (int &value : launch.table)
    in >> value;
  for (Placement &buffer : launch.buffers) {
    std::int64_t host = 0, shift = 0;
    in >> host >> shift >> buffer.fitted >> buffer.size >> buffer.written;
    buffer.firstByte = host * slotBytes + leadingGuardBytes + shift * sizeof(int);
  }
  return static_cast<bool>(in);
}

using Memory = std::vector<unsigned char>;

Memory randomMemory() {
  Memory memory(BufferCount * slotBytes);
  std::mt19937 engine; // NOLINT(bugprone-random-generator-seed): runs must repeat.
  for (unsigned char &byte : memory)
    byte = static_cast<unsigned char>(engine());
  return memory;
}

template <class T> std::span<T> spanOf(Memory &memory, const Placement &buffer) {
  return {reinterpret_cast<T *>(&memory[buffer.firstByte]), static_cast<std::size_t>(buffer.size)};
}

/// What the oracle finds by running the items one after the other.
struct Trace {
  Placements buffers;
  Memory *memory = nullptr;
  int item = 0;
  /// For each byte and kind of access, the first item to make it, or 0. Items run in turn, so if
  /// that is the current one, there is no other.
  std::unordered_map<std::size_t, std::array<int, 3>> firstItems;
  std::array<std::int64_t, BufferCount> needed{};
  bool racy = false, outOfBounds = false, strayPointer = false;
} trace;

struct EndOfItem {};

void enumerate(const Launch &launch, const Placements &buffers, Memory &memory) {
  trace = {};
  trace.buffers = buffers;
  trace.memory = &memory;
  const auto &[x, y, z] = launch.axes;
  std::int64_t item[3];
  for (item[0] = x.lo; item[0] < x.hi; ++item[0])
    for (item[1] = y.lo; item[1] < y.hi; ++item[1])
      for (item[2] = z.lo; item[2] < z.hi; ++item[2]) {
        ++trace.item;
        try {
          oracle::items[launch.kernel](launch.inputs(), item);
        } catch (EndOfItem) {
          trace.outOfBounds = true;
        }
      }
}

/// A trial run in the largest buffers finds their exact fit, whatever the guards and the data.
void fitBuffers(Launch &launch, Memory &scratch) {
  Placements roomy = launch.buffers;
  for (Placement &buffer : roomy)
    if (buffer.fitted)
      buffer.size = capacity;
  enumerate(launch, roomy, scratch);
  for (int k = 0; k < BufferCount; ++k)
    if (Placement &buffer = launch.buffers[k]; buffer.fitted)
      buffer.size = std::clamp<std::int64_t>(trace.needed[k] + buffer.size, 0, capacity);
}

std::string launchWithGpuc(const Launch &launch, Memory &memory) {
  const auto ints = [&](Buffer buffer) { return spanOf<int>(memory, launch.buffers[buffer]); };
  try {
    launchers[launch.kernel](launch.inputs(),
                             {ints(A), ints(B), ints(C),
                              spanOf<Record>(memory, launch.buffers[Records]),
                              reinterpret_cast<CapturedArray *>(ints(Array).data()), ints(Cells),
                              ints(Gathered), ints(Mask)});
  } catch (const gpuc::error &error) {
    std::string message = std::string("error: ") + error.what();
    std::ranges::replace(message, '\n', ' ');
    return message;
  }
  return "";
}

/// Undoes the changes that a failed launch is allowed to make.
void restoreWritten(const Launch &launch, Memory &memory, const Memory &initial) {
  for (int k = 0; k < BufferCount; ++k)
    if (const Placement &buffer = launch.buffers[k]; buffer.written)
      std::memcpy(&memory[buffer.firstByte], &initial[buffer.firstByte],
                  buffer.size * elementSize(k));
}

void runLaunches() {
  Memory initial = randomMemory(), expected, actual;
  for (Launch launch{}; read(std::cin, launch);) {
    for (std::int64_t k = 0; k < capacity; k += launch.table.size())
      std::memcpy(&initial[launch.buffers[Gathered].firstByte + k * sizeof(int)],
                  launch.table.data(), sizeof launch.table);
    fitBuffers(launch, expected = initial);
    enumerate(launch, launch.buffers, expected = initial);
    std::cout << trace.racy << ' ' << trace.outOfBounds << ' ' << trace.strayPointer;
    for (const Placement &buffer : launch.buffers)
      std::cout << ' ' << buffer.size;
    // The verdict must get out even if the launch crashes.
    std::cout << '\n' << std::flush;

    if (!launchers[launch.kernel] || (trace.strayPointer && !trace.outOfBounds)) {
      std::cout << "-\n" << std::flush;
      continue;
    }
    const std::string message = launchWithGpuc(launch, actual = initial);
    std::cout << (actual == expected) << ' ' << (actual == initial) << ' ';
    restoreWritten(launch, actual, initial);
    std::cout << (actual == initial) << ' ' << message << '\n' << std::flush;
    // A missed error may have damaged the heap, for which later launches must not get the blame.
    if (message.empty() && (trace.outOfBounds || trace.racy))
      std::_Exit(0);
  }
}

} // namespace

void *oracle::touch(Buffer buffer, std::int64_t index, std::size_t offset, std::size_t size,
                    Access access) {
  if (index < 0 || index >= trace.buffers[buffer].size)
    throw EndOfItem{};
  trace.needed[buffer] = std::max(trace.needed[buffer], index + 1);
  const std::size_t first = trace.buffers[buffer].firstByte + index * elementSize(buffer) + offset;
  for (std::size_t byte = first; byte < first + size; ++byte) {
    std::array<int, 3> &firstItems = trace.firstItems[byte];
    for (const Access earlier : {Read, Write, Atomic})
      if (firstItems[earlier] != 0 && firstItems[earlier] != trace.item &&
          (earlier != access || access == Write))
        trace.racy = true;
    if (firstItems[access] == 0)
      firstItems[access] = trace.item;
  }
  return &(*trace.memory)[first];
}

std::int64_t oracle::below(std::int64_t size, std::int64_t index) {
  if (index < 0 || index >= size)
    throw EndOfItem{};
  return index;
}

void oracle::pointAt(Buffer buffer, std::int64_t index) {
  if (index < 0 || index > trace.buffers[buffer].size)
    trace.strayPointer = true;
  else
    trace.needed[buffer] = std::max(trace.needed[buffer], index);
}

} // namespace safetytest

int main() { safetytest::runLaunches(); } // NOLINT(bugprone-exception-escape)
