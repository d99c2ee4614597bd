#include "runtime/process.h"

#include "runtime/host/boundary.h"
#include "runtime/host/control.h"
#include "runtime/streams/outcome.h"
#include "runtime/support/inside.h"

namespace gpuc::runtime {
namespace {

constinit std::atomic<bool> isInUse = false;
constinit thread_local abi::DeferredWindow window{};

} // namespace

Process::Process() {
  if (pthread_key_create(&threadKey, [](void *ending) {
        get().endThread(*static_cast<HostThread *>(ending));
      }) != 0)
    throw error("the process has no thread-specific key left");
  pthread_atfork([] { get().beforeFork(); }, [] { get().afterFork(false); },
                 [] { get().afterFork(true); });
  host::adoptThread = []() -> ThreadMemory & { return thread().memory; };
  isInUse = true;
}

Process &Process::get() {
  static Process &process = *new Process;
  return process;
}

Card &Process::cardOf(HostThread &thread) {
  if (!thread.card)
    setDevice(thread, cards.defaultNumber());
  return thread.card->isGpu && residency.isRetired() ? cards.standIn() : *thread.card;
}

void Process::setDevice(HostThread &thread, int number) {
  if (thread.card && thread.deviceNumber == number)
    return;
  // A thread's automatic copies are all on one card.
  thread.memory.flush();
  thread.card = &cards.open(number);
  thread.deviceNumber = number;
  if (thread.card->worksInPlace)
    host::standDown();
  else
    host::attach(profile.get());
}

void Process::recordAllocations() { host::recordAllocations(profile.get()); }

void Process::load(abi::BundleRecord &record) {
  bundles.of(record);
  if (const char *device = std::getenv("GPUC_DEVICE"); !device || device != std::string_view("cpu"))
    host::attach(profile.get());
}

abi::DeferredWindow &Process::ownWindow() { return window; }

/// At exit other threads may still be running the kernels, and nothing is gained by unloading.
void Process::unload(abi::BundleRecord &record) {
  // The CPU's held launches need the library's code.
  if (isExiting) {
    for (Stream *stream : cards.allStreams())
      if (!stream->card.isGpu)
        stream->startHeld();
    return;
  }
  // The wait turns the kernels' failures into text, which needs nothing of the library.
  if (const auto bundle = bundles.remove(record); bundle && !bundle->modules.empty())
    std::ranges::for_each(cards.allStreams(), &Stream::waitQuietly);
}

HostThread &Process::adoptThread() {
  const Lock lock(mutex);
  if (idleThreads.empty())
    idleThreads.push_back(&threads.emplace_back(residency, ofEndedThreads));
  currentThread = idleThreads.back();
  idleThreads.pop_back();
  currentThread->memory.number = ++threadCount;
  currentThread->memory.window = &window;
  host::ownMemory = &currentThread->memory;
  pthread_setspecific(threadKey, currentThread);
  return *currentThread;
}

/// This runs after the destructors of the thread's `thread_local`s.
void Process::endThread(HostThread &thread) {
  const Inside inside;
  try {
    Trigger trigger{"the end of a thread"};
    const Charge charge(trigger);
    thread.memory.flush();
  } catch (const error &loss) {
    ofEndedThreads.add(FailureQueue::endedThread, loss);
  }
  thread.memory.streams.forEach(&Stream::waitQuietly);
  thread.memory.streams.failures.handOver();
  // `pthread_exit` may have skipped the ends of scopes.
  thread.memory.streams.setScope(nullptr);
  BorrowedScopes::own = nullptr;
  host::noteFlush();
  host::ownMemory = nullptr;
  thread.card = nullptr;
  thread.chooser = {};
  currentThread = nullptr;
  const Lock lock(mutex);
  idleThreads.push_back(&thread);
}

/// A vendor's library shuts down at exit, before the destructors of globals that are older than the
/// first launch. This runs just before that, and leaves the rest to the CPU.
void Process::retire() {
  const Inside inside;
  isExiting = true;
  if (!cards.hasGpu() || residency.isRetired())
    return;
  thread().memory.automatic.freeAllSpares();
  Reservation reservation = thread().memory.lock(true);
  reservation.reserveOne([] { return allMemory; });
  reservation.unlocked([&] { std::ranges::for_each(cards.allStreams(), &Stream::waitQuietly); });
  try {
    Trigger trigger{"the end of the program"};
    const Charge charge(trigger);
    residency.retire(reservation);
  } catch (const error &) { // NOLINT(bugprone-empty-catch): the next use of the card meets it too.
  }
}

void Process::finish() {
  if (!isInUse)
    return;
  const Inside inside;
  Process &self = get();
  std::optional<error> failure = self.ofEndedThreads.take();
  for (Stream *stream : self.cards.allStreams()) {
    stream->waitQuietly();
    if (!failure)
      failure = stream->takeFailure();
  }
  if (!failure && currentThread)
    failure = currentThread->memory.streams.failures.found.take();
  if (self.profile && !self.isForked)
    self.profile->finish();
  if (!failure)
    return;
  std::fprintf(stderr, "gpuc: error: %s; call gpuc::synchronize() to catch this\n",
               failure->what());
  std::fflush(nullptr);
  std::_Exit(1);
}

/// Takes the locks in the one order in which any thread may take them.
void Process::beforeFork() {
  const Inside inside;
  Trigger trigger{"a call of 'fork'"};
  const Charge charge(trigger);
  try {
    thread().memory.flush();
    Streams &streams = thread().memory.streams;
    cards.setup.lock();
    // NOLINTNEXTLINE(modernize-make-unique): a reservation cannot be moved.
    std::unique_ptr<Reservation> reservation(new Reservation(residency.lock(streams, true)));
    reservation->reserveOne([] { return allMemory; });
    // The child could fetch nothing from a GPU.
    residency.updateHost(*reservation, allMemory);
    forking = std::move(reservation);
  } catch (const error &) {
    endWithError();
  }
  mutex.lock();
  bundles.mutex.lock();
  cards.beforeFork();
  if (profile)
    profile->mutex.lock();
}

void Process::afterFork(bool isChild) {
  const Inside inside;
  if (profile)
    profile->mutex.unlock();
  cards.afterFork(isChild);
  bundles.mutex.unlock();
  if (isChild) {
    // The report and the failures are the parent's, and the other threads have not come along.
    isForked = true;
    ofEndedThreads.resetInChild();
    std::vector<Owner> lost;
    for (HostThread &each : threads) {
      each.memory.streams.failures.found.resetInChild();
      if (&each != currentThread)
        lost.push_back(&each.memory.automatic);
    }
    residency.resetInChild(lost);
    host::resetBoundaryInChild();
  }
  mutex.unlock();
  forking.reset();
  // A recursive mutex knows its owner by an id, which has changed in the child.
  isChild ? void(std::construct_at(&cards.setup)) : cards.setup.unlock();
}

} // namespace gpuc::runtime
