// Runs each launch on standard input in the oracle and then under gpuc, and prints two lines:
//
//   RACY OUT-OF-BOUNDS STRAY-POINTER SIZE...
//   AS-ORACLE UNCHANGED CONTAINED [MESSAGE]      or "-" if there is nothing to launch
//
// It reports facts only; safety_report.py judges them.
#include "testsuite/generated/safety_objects.h"
#include "testsuite/generated/safety_oracle.h"

#include <gpuc/error.hpp>

#include <iostream>
#include <random>
#include <string>
#include <unordered_map>
#include <vector>

namespace safetytest {
namespace {

struct Launch {
  std::size_t kernel;
  oracle::Range axes[3];
  std::vector<std::int64_t> parameters;
  std::array<int, 8> table;
  Allocator allocator;
  std::array<Layout, 2> layouts;
  Placements buffers;

  [[nodiscard]] Inputs inputs() const { return {parameters.data(), table}; }
};

template <class Enum> Enum readEnum(std::istream &in) {
  int value = 0;
  in >> value;
  return static_cast<Enum>(value);
}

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
  launch.allocator = readEnum<Allocator>(in);
  for (Layout &layout : launch.layouts)
    layout = readEnum<Layout>(in);
  launch.buffers = {};
  in >> count;
  for (std::size_t buffer = 0; count-- > 0 && in >> buffer;)
    in >> launch.buffers.at(buffer);
  return static_cast<bool>(in);
}

Image randomImage() {
  Image image(BufferCount * slotBytes);
  std::mt19937 engine; // NOLINT(bugprone-random-generator-seed): runs must repeat.
  for (unsigned char &byte : image)
    byte = static_cast<unsigned char>(engine());
  return image;
}

void writeContents(const Placements &buffers, Image &image) {
  for (int buffer = 0; buffer < BufferCount; ++buffer) {
    const std::vector<int> &contents = buffers[buffer].contents;
    for (std::int64_t k = 0; k < capacityOf(buffer) && !contents.empty(); ++k)
      std::memcpy(&image[buffers[buffer].firstByte + k * sizeof(int)],
                  &contents[k % contents.size()], sizeof(int));
  }
}

/// One way in which a byte is accessed, and the first item to do so. Items run in turn, so if that
/// is the current one, there is no other.
struct Use {
  oracle::Access access;
  int item;
};

/// What the oracle finds by running the items one after the other.
struct Trace {
  const Placements *buffers = nullptr;
  /// The indices that are within each buffer's bounds.
  std::array<oracle::Range, placementCount> bounds;
  Image *image = nullptr;
  int item = 0;
  std::unordered_map<std::size_t, std::vector<Use>> uses;
  std::array<std::int64_t, placementCount> needed{};
  bool isTrial = false, racy = false, outOfBounds = false, strayPointer = false;
} trace;

struct EndOfItem {};

void enumerate(const Launch &launch, const Placements &buffers, Image &image, bool isTrial) {
  trace = {};
  trace.buffers = &buffers;
  trace.image = &image;
  trace.isTrial = isTrial;
  for (int k = 0; k < placementCount; ++k) {
    const Bytes bytes = buffers.bounds(k);
    trace.bounds[k] = {(bytes.first - buffers[k].firstByte) / elementSize(k),
                       (bytes.end - buffers[k].firstByte) / elementSize(k)};
  }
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
void fitBuffers(Launch &launch, Image &scratch) {
  Placements roomy = launch.buffers;
  for (int k = 0; k < placementCount; ++k)
    if (roomy[k].fitted)
      roomy[k].size = capacityOf(k);
  enumerate(launch, roomy, scratch, true);
  for (int k = 0; k < placementCount; ++k)
    if (Placement &buffer = launch.buffers[k]; buffer.fitted)
      buffer.size = std::clamp<std::int64_t>(trace.needed[k] + buffer.size, 0, capacityOf(k));
}

std::string launchWithGpuc(const Launch &launch, Image &image) {
  Objects objects(launch.buffers, launch.allocator, launch.layouts, image);
  std::string message;
  try {
    launchers[launch.kernel](launch.inputs(), objects.spans());
  } catch (const gpuc::error &error) {
    message = std::string("error: ") + error.what();
    std::ranges::replace(message, '\n', ' ');
  }
  objects.copyBack();
  return message;
}

/// Undoes the changes that a failed launch is allowed to make.
void restoreWritten(const Placements &buffers, Image &image, const Image &initial) {
  for (int k = 0; k < placementCount; ++k) {
    if (buffers[k].written && buffers.hasBytes(k)) {
      const Bytes bytes = buffers.bounds(k);
      std::memcpy(&image[bytes.first], &initial[bytes.first], bytes.end - bytes.first);
    }
  }
}

void runLaunches() {
  const Image random = randomImage();
  Image initial, expected, actual;
  for (Launch launch{}; read(std::cin, launch);) {
    writeContents(launch.buffers, initial = random);
    fitBuffers(launch, expected = initial);
    enumerate(launch, launch.buffers, expected = initial, false);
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
    restoreWritten(launch.buffers, actual, initial);
    std::cout << (actual == initial) << ' ' << message << '\n' << std::flush;
    // A missed error may have damaged the heap, for which later launches must not get the blame.
    if (message.empty() && (trace.outOfBounds || trace.racy))
      std::_Exit(0);
  }
}

/// Ends the item unless the element is within the buffer's bounds.
void need(int buffer, std::int64_t index) {
  if (index < trace.bounds[buffer].lo || index >= trace.bounds[buffer].hi)
    throw EndOfItem{};
  trace.needed[buffer] = std::max(trace.needed[buffer], index + 1);
}

} // namespace

void *oracle::touch(int buffer, std::int64_t index, std::size_t offset, std::size_t size,
                    Access access) {
  need(buffer, index);
  const std::size_t first =
      trace.buffers->of(buffer).firstByte + index * elementSize(buffer) + offset;
  for (std::size_t byte = first; byte < first + size; ++byte) {
    std::vector<Use> &uses = trace.uses[byte];
    for (const Use &earlier : uses)
      if (earlier.item != trace.item && (earlier.access != access || access == Write))
        trace.racy = true;
    if (std::ranges::find(uses, access, &Use::access) == uses.end())
      uses.push_back({access, trace.item});
  }
  return &(*trace.image)[first];
}

int oracle::rowAt(Buffer table, std::int64_t index) {
  need(table, index);
  return rowOf(table, index);
}

std::size_t oracle::sizeOfRow(int row) {
  // The trial's rows are all of the largest size. This makes the fitted ones short and ragged.
  return trace.isTrial ? row % 5 : trace.bounds[row].hi;
}

std::int64_t oracle::below(std::int64_t size, std::int64_t index) {
  if (index < 0 || index >= size)
    throw EndOfItem{};
  return index;
}

void oracle::pointAt(int buffer, std::int64_t index) {
  if (index < trace.bounds[buffer].lo || index > trace.bounds[buffer].hi)
    trace.strayPointer = true;
  else
    trace.needed[buffer] = std::max(trace.needed[buffer], index);
}

} // namespace safetytest

int main() { safetytest::runLaunches(); } // NOLINT(bugprone-exception-escape)
