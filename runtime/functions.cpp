#include "runtime/functions.h"

#include "runtime/offers.h"

#include "runtime/algorithm_calls.h"
#include "runtime/allocations/heap.h"
#include "runtime/allocations/locals.h"
#include "runtime/host/control.h"
#include "runtime/host/hooks.h"
#include "runtime/host/sharing.h"
#include "runtime/launch/replay.h"
#include "runtime/memory/blocks.h"
#include "runtime/memory/claiming.h"
#include "runtime/memory/vetting.h"
#include "runtime/process.h"
#include "runtime/scopes.h"
#include "runtime/streams/outcome.h"
#include "runtime/support/inside.h"
#include "runtime/support/marks.h"

#include <cstring>

namespace gpuc::runtime {
namespace {

using detail::claim_kind;
using detail::host_access;
using ReturnSlot = const void *const *;

template <auto Function, class... Argument> auto inside(Argument... arguments) try {
  const Inside entered;
  return Function(arguments...);
} catch (const error &) {
  const bool isOffered = std::exchange(currentOffer, nullptr) != nullptr;
  if (const std::optional<int> status = takeExitStatus())
    std::exit(*status);
  if (isOffered)
    endWithError();
  throw;
}

/// A function that a kernel calls may have a launch on another path, and then announces its
/// accesses. During a replay, all of its data is on the host already.
template <auto Function, class... Argument> void outsideReplay(Argument... arguments) {
  if (!currentReplay)
    inside<Function>(arguments...);
}

ThreadMemory &memory() { return Process::thread().memory; }
Card &card() { return Process::get().cardOf(Process::thread()); }

HostThread &threadWithCard() {
  card();
  return Process::thread();
}

host::Caller callerAt(ReturnSlot slot) { return {*slot, reinterpret_cast<std::uintptr_t>(slot)}; }

void launchWith(void *kernel, const void *closure, const range *axes, void *result, Stay stay,
                host::Caller caller) {
  if (currentReplay)
    throw error("it calls gpuc::reduce in a file that is not built for the same tools; compile "
                "that file with the same options, or set GPUC_REPLAY=0");
  if (!kernel && !currentOffer)
    throw error("a launch has no kernel, since it comes from a precompiled module");
  if (!kernel)
    return declineWithoutKernel();
  const Call call{*static_cast<abi::KernelRecord *>(kernel), closure, axes, result, stay, caller};
  currentOffer ? dispatchOffered(call) : dispatch(call, tryLaunch);
}

template <Stay Kind>
void launch(void *kernel, const void *closure, const range *axes, void *result) {
  launchWith(kernel, closure, axes, result, Kind, {});
}

void launchStaying(void *kernel, const void *closure, const range *axes, void *result,
                   bool isInZone, ReturnSlot slot) {
  launchWith(kernel, closure, axes, result, isInZone ? Stay::InZone : Stay::Guarded,
             callerAt(slot));
}

void offer(detail::offer *made) {
  currentOffer = made;
  currentLoopTerms.reset();
  if (made && (made->refusal || made->items >= 0))
    inside<reviewOffer>();
}

/// An OpenMP loop's offer lies here, since its header cannot declare the type.
constinit thread_local detail::offer loopOffer{nullptr, 0, 0};

void beginLoop(const char *file, int line, int terms, const char *refusal) {
  loopOffer = {.file = file, .line = line, .work = 0, .refusal = refusal};
  currentOffer = &loopOffer;
  currentLoopTerms = terms;
  if (refusal)
    inside<reviewOffer>();
}

bool endLoop() {
  offer(nullptr);
  return loopOffer.state == detail::offer::open;
}

void *keep(const void *begin, std::size_t bytes, bool readOnly) {
  return beginClaim(memory(), {Claim::Kind::Resident, Range::of(begin, bytes), readOnly, false},
                    &card());
}

/// Pages that go back to the system cost nothing until they are used, and a device need not get
/// them. For the CPU, a fault for each page costs more than writing zeros, unless they are new.
void makeZero(Range range, bool isPaged, bool isForCpu) {
  constexpr std::size_t surelyNew = std::size_t{32} << 20;
  if (isPaged && Guard::reaches(range, Protection::Closed) && memory().clearSpare(range))
    return;
  const Range pages = isPaged ? pagesAround(range) : pagesWithin(range);
  if (Guard::reaches(range, Protection::Open))
    memory().forget(range);
  const bool areDiscarded =
      (!isForCpu || range.size() >= surelyNew) && blocks::discardContents(pages);
  RangeSet done;
  if (areDiscarded)
    done.add(pages);
  for (const Range rest : done.missingFrom(range))
    std::memset(rest.data(), 0, rest.size());
}

/// An index from data may take a raw pointer anywhere in a vector's capacity, and the launch uses
/// the claim's copy only if that holds all of its reach.
Range withCapacity(Range range) {
  const Range block = heap::blockAround(range.begin).value_or(range);
  return block.begin == range.begin && block.size() <= 2 * range.size() ? block.hull(range) : range;
}

void *claim(const void *begin, std::size_t bytes, bool readOnly, claim_kind kind) {
  const Range range = Range::of(begin, bytes);
  if (kind == claim_kind::resident)
    return beginClaim(memory(),
                      {Claim::Kind::Resident, readOnly ? range : withCapacity(range), readOnly},
                      &card());
  // A buffer may be a global, and must not make the choice of a device before `main`.
  const Card *home = Process::thread().card;
  const bool isPaged = kind == claim_kind::paged_buffer || kind == claim_kind::blank_paged_buffer;
  // Its allocation has whole pages, which a pointer into it must not reach.
  if (isPaged && heap::isRecorded) {
    heap::remove(begin);
    heap::addMapping(range, false);
  }
  if (kind == claim_kind::blank_buffer || kind == claim_kind::blank_paged_buffer)
    makeZero(range, isPaged, home && home->worksInPlace);
  return beginClaim(memory(),
                    {isPaged                         ? Claim::Kind::PagedBuffer
                     : kind == claim_kind::temporary ? Claim::Kind::Temporary
                                                     : Claim::Kind::Buffer,
                     range},
                    nullptr);
}

void release(void *claim) {
  Trigger trigger{"the end of a resident or of a native accessor"};
  const Charge charge(trigger);
  endClaim(memory(), static_cast<Claim *>(claim), nullptr);
}

void releaseStaying(void *claim, ReturnSlot slot) {
  const Card *home = Process::thread().card;
  if (!home || home->worksInPlace || !isMarked(*slot) || std::uncaught_exceptions() != 0 ||
      !isOffOwnStack({}))
    return release(claim);
  Trigger trigger{"the end of a resident or of a native accessor"};
  const Charge charge(trigger);
  try {
    endClaim(memory(), static_cast<Claim *>(claim), home);
  } catch (...) {
    memory().flush();
    throw;
  }
  host::noteStay(memory(), callerAt(slot));
}

void discard(void *claim) {
  const std::size_t bytes = static_cast<Claim *>(claim)->range.size();
  discardClaim(memory(), static_cast<Claim *>(claim),
               host::isStaying() ? Process::thread().card : nullptr);
  blocks::letHeapServe(bytes);
}

void *open(const void *begin, std::size_t bytes, host_access access) {
  Trigger trigger{"an accessor"};
  const Charge charge(trigger);
  return beginHostAccess(memory(), Range::of(begin, bytes), access);
}

void close(void *accessor) { endHostClaim(memory(), static_cast<Claim *>(accessor)); }

/// On the CPU, native code is the host's.
void *openNative(const void *begin, std::size_t bytes, host_access access,
                 detail::native_place *place) {
  if (!card().worksInPlace)
    host::prepare();
  return beginNativeAccess(memory(), card(), Range::of(begin, bytes), access, *place);
}

/// Once the process is exiting, the CPU stands in, and no driver is called.
void waitForDevice() {
  memory().runHeld();
  Stream &stream = memory().streams.on(card());
  stream.wait();
  stream.use([](Device &device) { device.waitForCard(); });
  memory().streams.failures.throwNext();
}

void *adopt(const void *begin, std::size_t bytes) {
  waitForDevice();
  return beginAdoption(memory(), card(), Range::of(begin, bytes));
}

bool isInZone() { return Process::ownWindow().end != 0; }

void touch(const void *begin, std::size_t bytes, int writes) {
  if (!isInZone())
    return;
  Trigger trigger{writes != 0 ? "a write" : "a read"};
  const Charge charge(trigger);
  memory().touch(saturated(reinterpret_cast<std::uintptr_t>(begin), bytes), writes != 0);
}

void flush() {
  if (!currentThread)
    return;
  Trigger trigger{"code that an earlier gpuc has compiled"};
  const Charge charge(trigger);
  memory().flush();
  host::hasBeenOutside = true;
}

void settle(ReturnSlot slot) {
  if (!currentThread || (!isInZone() && !host::isStaying()))
    return;
  Trigger trigger{"small or unguarded data, before other code"};
  const Charge charge(trigger);
  memory().settle();
  // The call may have been its caller's last act.
  if (!isMarked(*slot))
    host::noteStay(memory(), callerAt(slot));
}

void forget(const void *begin, std::size_t bytes) {
  // `operator delete` takes null with any size.
  if (begin && isInZone())
    memory().forget(saturated(reinterpret_cast<std::uintptr_t>(begin), bytes));
}

/// The guarded part is left to the hooks, which may keep it as a spare.
void forgetBlock(void *start, int isOfNew) {
  if (!isInZone() || (memory().remainder.isEmpty() && !memory().holdsInPlace()))
    return;
  const std::optional<Range> block = host::blockAt(start, isOfNew == 0);
  if (!block)
    memory().settle();
  else if (memory().holdsInPlace() || memory().remainder.overlaps(*block))
    memory().forget(*block);
}

/// A thread's first launch does without a chain.
void beginChain() {
  if (currentThread && !currentReplay)
    memory().streams.failures.beginChain();
}

void add(abi::BundleRecord *bundle) { Process::get().load(*bundle); }
void remove(abi::BundleRecord *bundle) { Process::get().unload(*bundle); }
void addReplay(const abi::Replay *replay) {
  Process::get().bundles.of(*replay->kernel->bundle).replays[replay->kernel->index] = replay;
}
void recordAllocations() { Process::get().recordAllocations(); }
const char *deviceName() { return isOfferOnHost() ? "cpu" : threadWithCard().card->name.c_str(); }
int deviceCount() { return Process::get().cards.count(); }
int currentDevice() { return threadWithCard().deviceNumber; }
void setDevice(int number) { Process::get().setDevice(Process::thread(), number); }
void wait() { memory().streams.forEach(&Stream::waitQuietly); }
void submit() {
  memory().runHeld();
  memory().streams.forEach(&Stream::startHeld);
}

void refuseKernel(void *kernel, const char *cause) {
  memory().flush();
  refuse(*static_cast<abi::KernelRecord *>(kernel), cause);
}

const char **unusedCallSite() {
  static constinit thread_local const char *site = nullptr;
  return &site;
}

} // namespace

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): it is constant.
constinit const Functions ownFunctions{
    .add = inside<add>,
    .remove = inside<remove>,
    .launch = inside<launch<Stay::Never>>,
    .refuse = inside<refuseKernel>,
    .keep = inside<keep>,
    .release = inside<release>,
    .open = inside<open>,
    .close = inside<close>,
    .checkHost = [](const void *, std::size_t, int, const char *) {},
    .callSite = unusedCallSite,
    .synchronize = inside<synchronize>,
    .deviceName = inside<deviceName>,
    .launchDeferred = inside<launch<Stay::UntilFlush>>,
    .deferredWindow = []() noexcept { return &Process::ownWindow(); },
    .touch = outsideReplay<touch>,
    .flush = outsideReplay<flush>,
    .forget = outsideReplay<forget>,
    .claim = inside<claim>,
    .discard = inside<discard>,
    .openNative = inside<openNative>,
    .closeNative = inside<release>,
    .deviceCount = inside<deviceCount>,
    .currentDevice = inside<currentDevice>,
    .setDevice = inside<setDevice>,
    .wait = inside<wait>,
    .beginChain = beginChain,
    .endChain = outsideReplay<endChain>,
    .launchStaying = inside<launchStaying>,
    .releaseStaying = inside<releaseStaying>,
    .settle = outsideReplay<settle>,
    .forgetBlock = outsideReplay<forgetBlock>,
    .recordAllocations = []() noexcept { inside<recordAllocations>(); },
    .addLocal =
        [](const void *start, std::size_t bytes, const void *const *returnSlot) noexcept {
          locals::add(Range::of(start, bytes), returnSlot);
        },
    .removeLocals = [](const void *const *returnSlot) noexcept { locals::removeFrame(returnSlot); },
    .offer = offer,
    .share = host::share,
    .submit = inside<submit>,
    .enterScope = inside<enterScope>,
    .leaveScope = inside<leaveScope>,
    .adopt = inside<adopt>,
    .waitForDevice = inside<waitForDevice>,
    .beginLoop = beginLoop,
    .endLoop = endLoop,
    .addReplay = inside<addReplay>,
    .replay = [] { return currentReplay; },
    .replayMemory = allocateForItem,
    .beginAlgorithm = beginAlgorithm,
    .endAlgorithm = endAlgorithm,
    .expectRounds = [](std::uint64_t rounds) { laterRounds = rounds; },
};

} // namespace gpuc::runtime
