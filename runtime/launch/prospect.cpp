#include "runtime/launch/prospect.h"

#include "runtime/memory/blocks.h"
#include "runtime/support/cores.h"
#include "runtime/support/mappings.h"

namespace gpuc::runtime {
namespace {

// A model of a server with a data-centre card, in seconds, bytes and instructions.
constexpr double coreInstructions = 8e9, coreBytes = 10e9, cacheBytes = 20e9, hostBytes = 60e9;
constexpr double cacheOfCore = 2 << 20, hostWaking = 5e-6;
constexpr double deviceInstructions = 5e12, threadInstructions = 1e9, deviceBytes = 3e12;
/// Most launches that nothing waits for are fused. The model ignores whether fusion is on, since
/// that must not change where a call runs, and so how it rounds.
constexpr double deviceLaunch = 1e-6, deviceWait = 9e-6, laterLaunches = 63e-6;
constexpr double copyStart = 20e-6, copyBytes = 22e9, firstTouchBytes = 4e9;
/// The first bytes of a copy also pay for protecting small pages, and fill no pipeline.
constexpr double slowPart = 16 << 20, slowBytes = 35e9;

double timeOfCopy(std::size_t bytes) {
  const auto all = static_cast<double>(bytes);
  return bytes == 0 ? 0 : copyStart + all / copyBytes + std::min(all, slowPart) / slowBytes;
}

std::size_t bytesWithin(const RangeSet &set, Range range) {
  std::size_t bytes = 0;
  for (const Range part : set.within(range))
    bytes += part.size();
  return bytes;
}

/// Such bytes are on neither side yet.
std::size_t untouchedBytes(Range range) {
  std::size_t bytes = 0;
  if (blocks::owns(range.begin))
    for (const Range part : untouchedParts(pagesAround(range)))
      bytes += part.size();
  return std::min(bytes, range.size());
}

double stepsOf(const Request &request, const Judgement &judgement) {
  return static_cast<double>(itemCount(request.launch.space)) * judgement.verdict->steps;
}

double bytesOf(const Request &request, const Judgement &judgement) {
  double bytes = 0;
  for (const Need &need : judgement.needs)
    for (const Move &move : need.moves)
      bytes += static_cast<double>(move.host.size());
  // A column's or a gather's moves hold far more than it touches.
  constexpr double bytesOfAccess = 16;
  const auto accesses = static_cast<double>(request.descriptor.footprint.accesses.size());
  return std::min(bytes, stepsOf(request, judgement) * accesses * bytesOfAccess);
}

} // namespace

double gainOf(const Request &request, const Judgement &judgement, double laterWork) {
  const abi::Descriptor &descriptor = request.descriptor;
  const auto items = static_cast<double>(itemCount(request.launch.space));
  const double bytes = bytesOf(request, judgement);
  const double ofItem = judgement.verdict->steps * descriptor.work;
  const double instructions = items * ofItem + laterWork;
  const auto onCores = [&](double cores) {
    const double speed =
        bytes <= cores * cacheOfCore ? cores * cacheBytes : std::min(cores * coreBytes, hostBytes);
    return std::max(instructions / (cores * coreInstructions), bytes / speed);
  };
  static const double cores = cpuThreadCount();
  const double onHost = std::min(onCores(1), hostWaking + onCores(std::min(cores, items)));
  // No guard protects less than a page, so that comes back after each launch.
  const bool waits =
      request.launch.result || std::ranges::any_of(judgement.needs, [](const Need &need) {
        return need.set->isWritten && need.set->host.size() < pageBytes;
      });
  return onHost - deviceLaunch - (waits ? deviceWait : 0) - (laterWork > 0 ? laterLaunches : 0) -
         std::max(
             {instructions / deviceInstructions, ofItem / threadInstructions, bytes / deviceBytes});
}

double addCopies(const Need &need, const Copies &copies, std::size_t fewestSearched,
                 Prospect &prospect) {
  RangeSet current;
  RangeSet newer;
  copies.forEach(need.set->host, [&](const Copy &copy) {
    for (const Range part : copy.staleOnDevice.missingFrom(copy.range))
      current.add(part);
    for (const Range part : copy.staleOnHost.within(copy.range))
      newer.add(part);
  });
  std::size_t untouched = 0;
  for (const Move &move : need.moves) {
    const std::size_t there = bytesWithin(move.isWrite ? newer : current, move.host);
    const std::size_t blank =
        there == 0 && move.host.size() >= fewestSearched ? untouchedBytes(move.host) : 0;
    prospect.toDevice += timeOfCopy(move.host.size() - there - blank);
    untouched += blank;
  }
  // A kernel that works in place takes all of the set from the device.
  prospect.toHost += timeOfCopy(bytesWithin(newer, need.set->host)) +
                     timeOfCopy(bytesWithin(current, need.set->host));
  return static_cast<double>(untouched) / firstTouchBytes;
}

void checkRowsPay(const Request &request, const Operands &operands, const Judgement &judgement) {
  constexpr double timeOfRow = 100e-9;
  constexpr std::size_t fewRows = 256;
  std::size_t rows = 0;
  for (const Rows &each : operands.rows)
    rows += each.pointers.size();
  if (rows > fewRows && static_cast<double>(rows) * timeOfRow > gainOf(request, judgement, 0))
    throw error("to visit the " + std::to_string(rows) + " rows of " +
                request.nameOf(operands.rows.front().object) +
                " would cost more than the device saves; keep them in one array");
}

bool isSlight(const Request &request, const Judgement &judgement) {
  constexpr double timeOfStages = 2e-6;
  return stepsOf(request, judgement) * request.descriptor.work < timeOfStages * coreInstructions;
}

} // namespace gpuc::runtime
