#include "runtime/launch/choice.h"

#include "runtime/devices/cpu/cpu_device.h"
#include "runtime/memory/blocks.h"
#include "runtime/support/cores.h"
#include "runtime/support/mappings.h"

#include <cmath>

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

/// No driver is started for a program that has less to gain.
constexpr double leastLossToOpen = 1e-3;
constexpr double mostPatience = 5e-3;
constexpr std::size_t mostLosses = 4096;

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

/// Such bytes are on neither side yet. To look for them takes system calls, so a range of less than
/// `worthALook` counts as touched.
std::size_t untouchedBytes(Range range, std::size_t worthALook) {
  std::size_t bytes = 0;
  if (range.size() >= worthALook && blocks::owns(range.begin))
    for (const Range part : untouchedParts(pagesAround(range)))
      bytes += part.size();
  return std::min(bytes, range.size());
}

/// Adds the copies that one set needs, and returns its bytes that nothing has touched.
std::size_t addCopies(const Need &need, const Copies &copies, std::size_t worthALook,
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
    const std::size_t blank = there == 0 ? untouchedBytes(move.host, worthALook) : 0;
    prospect.toDevice += timeOfCopy(move.host.size() - there - blank);
    untouched += blank;
  }
  // A kernel that works in place takes all of the set from the device.
  prospect.toHost += timeOfCopy(bytesWithin(newer, need.set->host)) +
                     timeOfCopy(bytesWithin(current, need.set->host));
  return untouched;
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

} // namespace

void checkRowsPay(const Request &request, const Operands &operands, const Judgement &judgement) {
  constexpr double timeOfRow = 100e-9;
  constexpr std::size_t fewRows = 256;
  std::size_t rows = 0;
  for (const Rows &each : operands.rows)
    rows += each.found.size();
  if (rows > fewRows && static_cast<double>(rows) * timeOfRow > gainOf(request, judgement, 0))
    throw error("to visit the " + std::to_string(rows) + " rows of " +
                request.nameOf(operands.rows.front().object) +
                " would cost more than the device saves; keep them in one array");
}

void checkPromise(const Request &request, const Judgement &judgement) {
  const abi::Descriptor &descriptor = request.descriptor;
  const bool isVerified = descriptor.granuleBytes != 0 &&
                          itemCount(request.launch.space) < abi::Inspection::severalItems;
  // Atomics and output are no races, but they show the order of the items.
  const auto needsPromise = [&](const abi::Access &access) {
    return access.isAtomic || access.role == abi::Access::Role::Vouched ||
           (access.isToRow && access.writes && !isVerified);
  };
  Terms &terms = *request.terms;
  terms.restsOnPromise = judgement.verdict->isPromised ||
                         (judgement.verdict->isInDoubt && !isVerified) || descriptor.prints ||
                         std::ranges::any_of(descriptor.footprint.accesses, needsPromise);
  if (terms.restsOnPromise && terms.needsProof)
    throw error(noPromise);
}

bool isSlight(const Request &request, const Judgement &judgement) {
  constexpr double timeOfStages = 2e-6;
  return stepsOf(request, judgement) * request.descriptor.work < timeOfStages * coreInstructions;
}

void Foresight::beginRound(std::uint64_t later) {
  const bool isNext = std::exchange(rounds, later) == later + 1;
  lastGain = isNext ? currentGain : 0;
  currentGain = 0;
  isSpent &= isNext;
}

double Foresight::laterGain(double gain) const {
  return gain == lastGain && !isSpent ? gain * static_cast<double>(rounds) : 0;
}

void Chooser::noteOnDevice(double gain) {
  patience = std::min(patience + gain, mostPatience);
  foresight->noteOnDevice();
}

void Chooser::noteOnHost(const Prospect &prospect) {
  patience = std::max(patience, 0.0);
  if (prospect.gain <= 0)
    return;
  foresight->noteOnHost(prospect.gain);
  earlyLoss += prospect.gain;
  if (losses.size() > mostLosses)
    losses.clear();
  for (const Prospect::Share &share : prospect.shares)
    losses[share.data] = {blocks::markOf(share.data), lossOn(share.data) + share.loss};
}

double Chooser::lossOn(std::uintptr_t data) const {
  const auto found = losses.find(data);
  return found != losses.end() && found->second.mark == blocks::markOf(data) ? found->second.seconds
                                                                             : 0;
}

bool Chooser::prefersDevice(const Prospect &prospect) const {
  double lost = 0;
  for (const Prospect::Share &share : prospect.shares)
    lost += lossOn(share.data);
  // A loop may also get new data in each round, on which the host has lost nothing yet.
  const double gain = prospect.gain + (lost > 0 ? foresight->laterGain(prospect.gain) : 0);
  const bool isInReach = prospect.toHost > 0 || prospect.toDevice == 0;
  return lost + gain + prospect.toHost + (isInReach ? patience : 0) >= prospect.toDevice &&
         (isOpen || earlyLoss + std::max(gain, 0.0) >= leastLossToOpen);
}

bool Chooser::allowsRepeat(const Card &card, const Prospect &earlier) {
  if (isDecided)
    return true;
  if (card.worksInPlace) {
    if (earlier.gain > 0 && prefersDevice(earlier))
      return false;
    noteOnHost(earlier);
    return true;
  }
  if (earlier.gain + earlier.toHost + patience < 0)
    return false;
  noteOnDevice(earlier.gain);
  return true;
}

bool Chooser::accepts(const Request &request, const Judgement &judgement, ThreadMemory &memory) {
  if (std::exchange(isDecided, true))
    return true;
  latest.gain = gainOf(request, judgement, later);
  latest.toDevice = latest.toHost = 0;
  std::size_t untouched = 0;
  std::size_t reached = 0;
  {
    const Reservation reservation = memory.lock();
    for (const Need &need : judgement.needs) {
      // Beside a busy device even small scratch counts, but what the host has run on is touched.
      constexpr std::size_t largeBytes = std::size_t{256} << 10;
      const std::size_t worthALook = lossOn(need.set->host.begin) > 0 ? SIZE_MAX
                                     : patience > 0                   ? 0
                                                                      : largeBytes;
      untouched += addCopies(need, memory.residency.copies(), worthALook, latest);
      reached += need.reach.size();
    }
  }
  const double lossOfByte = latest.gain / static_cast<double>(std::max<std::size_t>(reached, 1));
  latest.shares.clear();
  for (const Need &need : judgement.needs)
    latest.shares.push_back(
        {need.set->host.begin, lossOfByte * static_cast<double>(need.reach.size())});
  // The host would also pay for the pages that it touches for the first time.
  earlyLoss += static_cast<double>(untouched) / firstTouchBytes;

  const bool isForDevice = prefersDevice(latest);
  if (isForDevice) {
    noteOnDevice(latest.gain);
    for (const Prospect::Share &share : latest.shares)
      losses.erase(share.data);
    if (request.stream.card.worksInPlace)
      restCpuThreads();
  } else {
    noteOnHost(latest);
  }
  return isForDevice != request.stream.card.worksInPlace;
}

} // namespace gpuc::runtime
