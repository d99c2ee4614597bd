// The beginnings and ends of threads and of the process.
#include "runtime/memory/watch.h"
#include "runtime/runtime.h"

namespace gpuc::runtime {

Runtime::Runtime() {
  if (pthread_key_create(&threadKey, [](void *ending) {
        get().endThread(*static_cast<HostThread *>(ending));
      }) != 0)
    throw error("the process has no thread-specific key left");
  pthread_atfork([] { get().beforeFork(); }, [] { get().afterFork(false); },
                 [] { get().afterFork(true); });
  isRuntimeInUse = true;
}

Runtime &Runtime::get() {
  static Runtime &runtime = *new Runtime;
  return runtime;
}

HostThread &Runtime::adoptThread() {
  const std::lock_guard lock(registry);
  if (idleThreads.empty())
    idleThreads.push_back(&threads.emplace_back(residency, orphans));
  currentThread = idleThreads.back();
  idleThreads.pop_back();
  currentThread->number = ++threadCount;
  pthread_setspecific(threadKey, currentThread);
  return *currentThread;
}

/// It runs after the destructors of the thread's `thread_local`s.
void Runtime::endThread(HostThread &thread) {
  const watch::Pause pause;
  try {
    thread.deferred.flush();
  } catch (const error &loss) {
    orphans.add(loss);
  }
  thread.streams.waitQuietly();
  while (const std::optional<error> failure = thread.streams.takeFailure())
    orphans.add(*failure);
  thread.card = nullptr;
  thread.deferred.forgetStack();
  currentThread = nullptr;
  const std::lock_guard lock(registry);
  idleThreads.push_back(&thread);
}

/// A vendor's library shuts down at exit, before the destructors of globals that are older than the
/// first launch. This runs just before that, and leaves the rest to the CPU.
void Runtime::retire() {
  const watch::Pause pause;
  isExiting = true;
  if (!hasGpu || residency.isRetired)
    return;
  Reservation reservation(residency.reservations, thread().streams, true);
  reservation.reserveOne([] { return allMemory; });
  reservation.unlocked([&] {
    for (Stream *stream : allStreams())
      stream->waitQuietly();
  });
  try {
    residency.updateHost(reservation, allMemory);
  } catch (const error &) {
    // Whatever still needs the device gets the same error, and can report it.
    return;
  }
  residency.isRetired = true;
  residency.noteChange();
}

void Runtime::finish() {
  if (!isRuntimeInUse)
    return;
  const watch::Pause pause;
  Runtime &self = get();
  std::optional<error> failure = self.orphans.take();
  for (Stream *stream : self.allStreams()) {
    stream->waitQuietly();
    if (!failure)
      failure = stream->takeFailure();
  }
  if (!failure && currentThread)
    failure = currentThread->streams.takeFailure();
  if (self.profile)
    self.profile->finish();
  if (!failure)
    return;
  std::fprintf(stderr, "gpuc: error: %s; call gpuc::synchronize() to catch this\n",
               failure->what());
  std::fflush(nullptr);
  std::_Exit(1);
}

void Runtime::beforeFork() {
  // The child could not fetch it from a GPU.
  try {
    if (const watch::Pause pause; currentThread)
      currentThread->deferred.flush();
  } catch (const error &loss) {
    std::fprintf(stderr, "gpuc: error: %s\n", loss.what());
    std::abort();
  }
  setup.lock();
  auto reservation = std::make_unique<Reservation>(residency.reservations, noStreams, true);
  reservation->reserveOne([] { return allMemory; });
  forking = std::move(reservation);
  registry.lock();
  for (Card &card : cards)
    card.mutex.lock();
  orphans.mutex.lock();
  if (profile)
    profile->mutex.lock();
}

void Runtime::afterFork(bool isChild) {
  if (profile)
    profile->mutex.unlock();
  orphans.mutex.unlock();
  for (Card &card : cards)
    card.mutex.unlock();
  if (!isChild) {
    registry.unlock();
    forking.reset();
    setup.unlock();
    return;
  }

  // The report and the failures are the parent's, and the other threads have not come along.
  parentsProfile = profile ? std::move(profile) : std::move(parentsProfile);
  while (orphans.take())
    continue;
  for (Card &card : cards)
    card.forked();
  for (HostThread &other : threads)
    if (&other != currentThread)
      residency.abandon(&other.deferred);
  residency.reservations.queue.clear();
  residency.reservations.sleepers = 0;
  std::construct_at(&residency.reservations.change);
  registry.unlock();
  forking.reset();
  // Its owner is known by an id that has changed.
  std::construct_at(&setup);
}

} // namespace gpuc::runtime
