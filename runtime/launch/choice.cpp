#include "runtime/launch/choice.h"

#include "runtime/memory/blocks.h"
#include "runtime/support/cores.h"
#include "runtime/support/mappings.h"

#include <cmath>

namespace gpuc::runtime {
namespace {

// A model of a server with a data-centre card, in seconds, bytes and instructions.
constexpr double coreInstructions = 8e9, coreBytes = 10e9, cacheBytes = 20e9, hostBytes = 60e9;
constexpr double cacheOfCore = 2 << 20, hostWaking = 3e-6;
constexpr double deviceInstructions = 5e12, threadInstructions = 1e9, deviceBytes = 2e12;
constexpr double deviceLaunch = 4e-6, deviceWait = 6e-6, laterLaunches = 60e-6;
constexpr double copyStart = 30e-6, copyBytes = 22e9, firstTouchBytes = 4e9;
/// The first bytes of a copy also pay for protecting small pages, and fill no pipeline.
constexpr double slowPart = 16 << 20, slowBytes = 20e9;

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

/// Such bytes are on neither side yet. To look for them takes system calls.
std::size_t untouchedBytes(Range range, bool isDeviceBusy) {
  constexpr std::size_t worthALook = std::size_t{256} << 10;
  std::size_t bytes = 0;
  if ((isDeviceBusy || range.size() >= worthALook) && blocks::owns(range.begin))
    for (const Range part : untouchedParts(pagesAround(range)))
      bytes += part.size();
  return std::min(bytes, range.size());
}

/// Adds the copies that one set needs, and returns its bytes that nothing has touched.
std::size_t addCopies(const Need &need, const Copies &copies, bool isDeviceBusy,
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
    const std::size_t blank = there == 0 ? untouchedBytes(move.host, isDeviceBusy) : 0;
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
  return onHost - deviceLaunch - (request.launch.result ? deviceWait : 0) -
         (laterWork > 0 ? laterLaunches : 0) -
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

void Chooser::noteLaunch(bool isOnDevice, double gain) {
  patience = isOnDevice ? std::min(patience + gain, mostPatience) : std::max(patience, 0.0);
}

bool Chooser::allowsRepeat(const Card &card, const Prospect &earlier) {
  if (isDecided)
    return true;
  if (card.worksInPlace)
    return earlier.gain <= 0;
  if (earlier.gain + earlier.toHost + patience < 0)
    return false;
  noteLaunch(true, earlier.gain);
  return true;
}

/// `setUp` is what the host would spend on pages that it touches for the first time.
bool Chooser::prefersDevice(std::span<const Need> needs, double setUp) {
  double lost = 0;
  for (const Need &need : needs)
    if (const auto found = losses.find(need.set->host.begin); found != losses.end())
      lost += found->second;
  const bool isInReach = latest.toHost > 0 || latest.toDevice == 0;
  const bool pays =
      lost + latest.gain + latest.toHost + (isInReach ? patience : 0) >= latest.toDevice;
  earlyLoss += std::max(latest.gain, 0.0) + setUp;
  return pays && (isOpen || earlyLoss >= leastLossToOpen);
}

bool Chooser::accepts(const Request &request, const Judgement &judgement, ThreadMemory &memory) {
  if (std::exchange(isDecided, true))
    return true;
  latest = {gainOf(request, judgement, later)};
  std::size_t untouched = 0;
  std::size_t reached = 0;
  {
    const Reservation reservation = memory.lock();
    for (const Need &need : judgement.needs) {
      untouched += addCopies(need, memory.residency.copies(), patience > 0, latest);
      reached += need.reach.size();
    }
  }
  const bool isForDevice =
      prefersDevice(judgement.needs, static_cast<double>(untouched) / firstTouchBytes);
  noteLaunch(isForDevice, latest.gain);
  if (losses.size() > mostLosses)
    losses.clear();
  for (const Need &need : judgement.needs) {
    if (isForDevice)
      losses.erase(need.set->host.begin);
    else if (latest.gain > 0 && !need.reach.empty())
      losses[need.set->host.begin] +=
          latest.gain * static_cast<double>(need.reach.size()) / static_cast<double>(reached);
  }
  return isForDevice != request.stream.card.worksInPlace;
}

} // namespace gpuc::runtime
