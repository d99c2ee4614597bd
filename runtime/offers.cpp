#include "runtime/offers.h"

#include "runtime/streams/outcome.h"

#include <gpuc/openmp/entry_points.hpp>

#include <cstring>
#include <set>

namespace gpuc::runtime {
namespace {

using detail::offer;
using detail::openmp::term;

enum class Policy : std::uint8_t { Automatic, Always, Never };
/// These are the values of `offer::place`.
enum Side : std::uint8_t { Undecided, OnHost, OnDevice };

Policy readPolicy() {
  const char *given = std::getenv("GPUC_OFFLOAD");
  const std::string setting = given ? given : "";
  if (setting.empty() || setting == "auto")
    return Policy::Automatic;
  if (setting != "always" && setting != "never")
    throw error("GPUC_OFFLOAD=" + setting + " names no policy; use auto, always or never");
  return setting == "always" ? Policy::Always : Policy::Never;
}

Policy policy() {
  static const Policy chosen = readPolicy();
  return chosen;
}

std::string placeOf(const offer &made) { return made.file + (":" + std::to_string(made.line)); }

bool hasTerm(term wanted) { return (currentLoopTerms.value_or(0) & wanted) != 0; }

void decline(offer::progress state, std::string_view reason, const Site *site = nullptr) {
  currentOffer->state = state;
  if (Profile *profile = Process::get().profileOrNull(); profile && !hasTerm(term::is_trial))
    profile->countHostCall(site ? site->name : placeOf(*currentOffer), std::string(reason));
}

void warnOnce(const std::string &location, const error &race) {
  static Mutex mutex;
  static std::set<std::string> &warned = *new std::set<std::string>;
  const Lock lock(mutex);
  if (warned.insert(location).second)
    std::fprintf(stderr,
                 currentLoopTerms
                     ? "gpuc: warning: the OpenMP loop at %s stays on the host: %s\n"
                     : "gpuc: warning: the algorithm at %s stays on the host, on one thread: %s\n",
                 location.c_str(), race.what());
}

/// The first kernel of an algorithm with temporary arrays only has to fill one of them.
bool hasSideEffects(const abi::Descriptor &descriptor) {
  return descriptor.prints ||
         std::ranges::count_if(descriptor.objects, [](const abi::Object &object) {
           return std::ranges::any_of(object.pieces, abi::isWritten, &abi::Piece::direction);
         }) > 1;
}

Site &siteOf(HostThread &thread, const abi::KernelRecord &record) {
  Bundles &bundles = Process::get().bundles;
  const std::uint64_t bundle = bundles.of(*record.bundle).number;
  Site &site = thread.sites[{&record, currentOffer->file, currentOffer->line}];
  if (site.bundle != bundle) {
    const abi::Descriptor &descriptor = bundles.descriptorOf(record);
    site = {.bundle = bundle,
            .name = descriptor.isWrapped
                        ? bundles.locationOf(record)
                        : abi::qualified(placeOf(*currentOffer), descriptor.qualifier),
            .valueBytes = descriptor.valueBytes,
            .hasSideEffects = hasSideEffects(descriptor),
            .refusal = descriptor.refusal,
            .needsOneThread = descriptor.isRacy,
            .skips = descriptor.refusal.empty() ? 0 : UINT64_MAX};
  }
  return site;
}

/// Returns the kernel under the name of the offer's place.
const Kernel &kernelAt(Site &site, const HostThread::Binding &binding, std::size_t number,
                       bool isBesideDevice) {
  const Kernel &original = binding.module->kernels[number];
  const auto [found, isNew] = site.kernels.try_emplace(&original, original);
  Kernel &kernel = found->second;
  if (isNew) {
    kernel.location = site.name;
    kernel.endsProgram = true;
    attachProfile(kernel, Process::get().profileOrNull(),
                  !isBesideDevice             ? ""
                  : policy() == Policy::Never ? "GPUC_OFFLOAD is never"
                                              : "a move to the device would not have paid");
  }
  return kernel;
}

/// A device that the user has named is opened at once, so that a wrong name is an error.
Side firstSide(HostThread &thread, Site &site, Terms &terms) {
  static const bool isNamed = std::getenv("GPUC_DEVICE") != nullptr;
  if (isNamed || policy() == Policy::Always)
    Process::get().cardOf(thread);
  if (currentOffer->place != Undecided)
    return static_cast<Side>(currentOffer->place);
  if (policy() == Policy::Always || (thread.card && thread.card->worksInPlace))
    return OnDevice;
  if (policy() == Policy::Never)
    return OnHost;
  const std::int64_t items = std::max<std::int64_t>(currentOffer->items, 0);
  site.foresight.beginRound(laterRounds);
  thread.chooser.begin(static_cast<double>(items) * currentOffer->work, thread.card != nullptr,
                       site.foresight);
  terms.chooser = &thread.chooser;
  return site.wasOnDevice && thread.card ? OnDevice : OnHost;
}

Card &hostCardOf(HostThread &thread) {
  if (!thread.hostCard)
    thread.hostCard = &Process::get().cards.standIn();
  return *thread.hostCard;
}

/// To be refused may take the solver's time and a round trip, so a place that is refused again and
/// again is tried ever more rarely.
void noteRefusal(Site &site, const error &cause) {
  constexpr unsigned longestPause = 10;
  site.refusal = cause.what();
  site.needsOneThread = dynamic_cast<const Race *>(&cause) != nullptr;
  site.skips = (std::uint64_t{1} << std::min(site.refusals++, longestPause)) - 1;
  // Without a promise, items that meet are no mistake.
  if (site.needsOneThread && !hasTerm(term::needs_proof))
    warnOnce(site.name, cause);
}

/// Tiny calls that never repeat would spend nearly all their time on proofs, so only a few get one.
void noteChecks(Site &site, const Terms &terms) {
  constexpr unsigned mostInARow = 512;
  site.slightLaunches = terms.wasMostlyChecks ? site.slightLaunches + 1 : 0;
  if (site.slightLaunches < mostInARow)
    return;
  site.refusal = "its calls are tiny and all differ, so their checks would cost more than they do";
  site.needsOneThread = true;
  site.skips = 1024;
  // The second of the next two may be a repeat.
  site.slightLaunches -= 2;
}

/// Returns false if the launch is refused.
bool launch(HostThread &thread, const Call &call, Site &site) {
  Terms terms{.mustPay = policy() != Policy::Always, .needsProof = hasTerm(term::needs_proof)};
  for (Side side = firstSide(thread, site, terms);; side = side == OnHost ? OnDevice : OnHost) {
    Card &card = side == OnHost ? hostCardOf(thread) : Process::get().cardOf(thread);
    HostThread::Binding &binding = prepareLaunch(thread, call.kernel, card);
    const Kernel &kernel = kernelAt(site, binding, call.kernel.index, side == OnHost);
    if (side == OnDevice && binding.stream->card.worksInPlace)
      terms.chooser = nullptr;
    try {
      if (!runLaunch(thread, call, binding, kernel, &terms).hasRun)
        continue;
    } catch (const error &cause) {
      if (terms.hasStarted || dynamic_cast<const Overrun *>(&cause))
        throw;
      thread.memory.noteLaunch(call.stay == Stay::InZone);
      noteRefusal(site, cause);
      return false;
    }
    if (terms.isLeftToCaller) {
      site.refusal = "llvm-cov counts only the loop as it is written";
      site.needsOneThread = false;
      return false;
    }
    site.refusals = 0;
    site.hasPromised |= terms.restsOnPromise;
    noteChecks(site, terms);
    site.inPlace = card.worksInPlace && !kernel.profile ? &card : nullptr;
    site.wasOnDevice = side == OnDevice;
    if (currentOffer->items >= 0)
      currentOffer->place = side;
    return true;
  }
}

void runOrDecline(HostThread &thread, const Call &call, Site &site) {
  // The repeat of a launch is not judged again.
  if (site.hasPromised && hasTerm(term::needs_proof))
    decline(offer::declined, noPromise, &site);
  // A later launch may be declined, and the host would then start again.
  if (currentOffer->state == offer::open && currentOffer->items >= 0 &&
      currentOffer->place == Undecided && site.hasSideEffects)
    decline(offer::declined, "its function has side effects, and it takes several launches", &site);
  if (currentOffer->state == offer::open) {
    if (site.skips == 0 && launch(thread, call, site))
      return;
    site.skips -= site.skips != 0 ? 1 : 0;
    decline(site.needsOneThread ? offer::for_one_thread : offer::declined, site.refusal, &site);
  }
  if (call.result)
    std::memset(call.result, 0, site.valueBytes);
}

bool tryOffered(HostThread &thread, const Call &call) {
  Site *site = nullptr;
  try {
    site = &siteOf(thread, call.kernel);
    runOrDecline(thread, call, *site);
    return true;
  } catch (const error &failure) {
    throw atKernel(site ? site->name : placeOf(*currentOffer), failure);
  }
}

/// A loop of tiny calls must cost little more than their serial loops.
bool tryTiny(HostThread &thread, const Call &call) {
  const auto found = thread.sites.find({&call.kernel, currentOffer->file, currentOffer->line});
  if (found == thread.sites.end() || !found->second.inPlace || found->second.skips != 0 ||
      (found->second.hasPromised && hasTerm(term::needs_proof)) || currentOffer->items >= 0 ||
      currentOffer->state != offer::open)
    return false;
  Site &site = found->second;
  const Bundle &bundle = Process::get().bundles.of(*call.kernel.bundle);
  try {
    if (site.bundle != bundle.number ||
        !repeatIfTiny(thread, call, thread.bindings[site.inPlace->index][bundle.slot]))
      return false;
    site.slightLaunches = 0;
    return true;
  } catch (const error &) {
    // The whole launch will meet it again.
    return false;
  }
}

} // namespace

void reviewOffer() {
  // Below this, the library's serial algorithm ends before a second launch could start.
  constexpr std::int64_t fewestItems = 4096;
  const offer &made = *currentOffer;
  if (made.refusal)
    decline(offer::declined, made.refusal);
  else if (made.items < fewestItems && policy() != Policy::Always)
    decline(offer::for_one_thread, "its range is short");
}

void declineWithoutKernel() {
  decline(offer::declined, "its file has no kernels; compile that with -Rgpuc to see why");
}

void dispatchOffered(const Call &call) {
  if (!tryTiny(Process::thread(), call))
    dispatch(call, tryOffered);
}

bool isOfferOnHost() { return currentOffer && currentOffer->place == OnHost; }

} // namespace gpuc::runtime
