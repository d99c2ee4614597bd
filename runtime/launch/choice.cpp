#include "runtime/launch/choice.h"

#include "runtime/devices/cpu/cpu_device.h"
#include "runtime/memory/blocks.h"

namespace gpuc::runtime {
namespace {

/// No driver is started for a program that has less to gain.
constexpr double leastLossToOpen = 1e-3;
constexpr double mostPatience = 5e-3;
constexpr std::size_t mostLosses = 4096;

} // namespace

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
  std::size_t reached = 0;
  {
    const Reservation reservation = memory.lock();
    for (const Need &need : judgement.needs) {
      // Beside a busy device even small scratch counts, but what the host has run on is touched.
      constexpr std::size_t largeBytes = std::size_t{256} << 10;
      const std::size_t fewestSearched = lossOn(need.set->host.begin) > 0 ? SIZE_MAX
                                         : patience > 0                   ? 0
                                                                          : largeBytes;
      earlyLoss += addCopies(need, memory.residency.copies(), fewestSearched, latest);
      reached += need.reach.size();
    }
  }
  const double lossOfByte = latest.gain / static_cast<double>(std::max<std::size_t>(reached, 1));
  latest.shares.clear();
  for (const Need &need : judgement.needs)
    latest.shares.push_back(
        {need.set->host.begin, lossOfByte * static_cast<double>(need.reach.size())});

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
