#include "runtime/process.h"

#include "runtime/memory/watch.h"

namespace gpuc::runtime {
namespace {

constinit std::atomic<bool> isInUse = false;

} // namespace

Process::Process() {
  if (pthread_key_create(&threadKey, [](void *ending) {
        get().endThread(*static_cast<HostThread *>(ending));
      }) != 0)
    throw error("the process has no thread-specific key left");
  pthread_atfork([] { get().beforeFork(); }, [] { get().afterFork(false); },
                 [] { get().afterFork(true); });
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
  thread.memory.automatic.flush();
  thread.card = &cards.open(number);
  thread.deviceNumber = number;
}

/// At exit other threads may still be running the kernels, and nothing is gained by unloading.
void Process::unload(abi::BundleRecord &record) {
  // The wait turns the kernels' failures into text, which needs nothing of the library.
  if (const auto bundle = isExiting ? nullptr : bundles.remove(record))
    if (!bundle->modules.empty())
      std::ranges::for_each(cards.allStreams(), &Stream::waitQuietly);
}

HostThread &Process::adoptThread() {
  const Lock lock(mutex);
  if (idleThreads.empty())
    idleThreads.push_back(&threads.emplace_back(residency, ofEndedThreads));
  currentThread = idleThreads.back();
  idleThreads.pop_back();
  currentThread->memory.number = ++threadCount;
  pthread_setspecific(threadKey, currentThread);
  return *currentThread;
}

/// This runs after the destructors of the thread's `thread_local`s.
void Process::endThread(HostThread &thread) {
  const watch::Pause pause;
  try {
    thread.memory.automatic.flush();
  } catch (const error &loss) {
    ofEndedThreads.add(FailureQueue::endedThread, loss);
  }
  thread.memory.streams.waitForAll(&Stream::waitQuietly);
  thread.memory.streams.failures.handOver();
  thread.memory.automatic.forgetStack();
  thread.card = nullptr;
  currentThread = nullptr;
  const Lock lock(mutex);
  idleThreads.push_back(&thread);
}

/// A vendor's library shuts down at exit, before the destructors of globals that are older than the
/// first launch. This runs just before that, and leaves the rest to the CPU.
void Process::retire() {
  const watch::Pause pause;
  isExiting = true;
  if (!cards.hasGpu() || residency.isRetired())
    return;
  Reservation reservation = thread().memory.lock(true);
  reservation.reserveOne([] { return allMemory; });
  reservation.unlocked([&] { std::ranges::for_each(cards.allStreams(), &Stream::waitQuietly); });
  try {
    residency.retire(reservation);
  } catch (const error &) { // NOLINT(bugprone-empty-catch): the next use of the card meets it too.
  }
}

void Process::finish() {
  if (!isInUse)
    return;
  const watch::Pause pause;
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
  // The child could not fetch automatic copies from a GPU.
  try {
    if (const watch::Pause pause; currentThread)
      currentThread->memory.automatic.flush();
  } catch (const error &loss) {
    std::fprintf(stderr, "gpuc: error: %s\n", loss.what());
    std::abort();
  }
  cards.setup.lock();
  // NOLINTNEXTLINE(modernize-make-unique): a reservation cannot be moved.
  std::unique_ptr<Reservation> reservation(new Reservation(residency.lock(noStreams, true)));
  reservation->reserveOne([] { return allMemory; });
  forking = std::move(reservation);
  mutex.lock();
  bundles.mutex.lock();
  cards.beforeFork();
  if (profile)
    profile->mutex.lock();
}

void Process::afterFork(bool isChild) {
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
  }
  mutex.unlock();
  forking.reset();
  // A recursive mutex knows its owner by an id, which has changed in the child.
  isChild ? void(std::construct_at(&cards.setup)) : cards.setup.unlock();
}

} // namespace gpuc::runtime
