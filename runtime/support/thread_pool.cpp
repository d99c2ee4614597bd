#include "runtime/support/thread_pool.h"

#include "abi/kernel_abi.h"
#include "runtime/support/census.h"
#include "runtime/support/cores.h"
#include "runtime/support/inside.h"
#include "runtime/support/keeping_errno.h"

#include <algorithm>
#include <chrono>
#include <pthread.h>
#include <span>
#include <thread>
#include <xmmintrin.h>

// ThreadSanitizer sees a kernel's `memcpy`, but none of the atomic operations that order tasks.
[[gnu::weak]] void noteAcquire(void *) asm("__tsan_acquire");
[[gnu::weak]] void noteRelease(void *) asm("__tsan_release");

namespace gpuc::runtime {
namespace {

using namespace std::chrono_literals;
using enum std::memory_order;

/// The next launch of a time-step loop comes sooner than a thread can wake.
constexpr auto timeBeforeSleep = 1ms;
/// On a busy machine, the thread that is awaited may need this core.
constexpr auto timeBeforeYield = 20us;
/// A task that changes threads takes its data along, which costs more than a short wait.
constexpr auto timeBeforeHelp = 3us;

/// Returns whether `isOver` has come true in that time.
bool spin(std::chrono::nanoseconds patience, auto isOver) {
  const auto start = std::chrono::steady_clock::now();
  while (!isOver()) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > patience)
      return false;
    waited > timeBeforeYield ? std::this_thread::yield() : _mm_pause();
  }
  return true;
}

} // namespace

ThreadPool::ThreadPool(unsigned threads, Work tasks)
    : spins(threads <= usableCores()), kind(tasks), shares(threads) {}

void ThreadPool::awaitChange(const std::atomic<std::uint32_t> &value, std::uint32_t old) const {
  if (spins)
    spin(timeBeforeSleep, [&] { return value.load() != old || isResting.load(relaxed); });
  const KeepingErrno kept;
  value.wait(old);
}

void ThreadPool::startThreads() {
  const Inside inside;
  const KeepingErrno kept;
  hasThreads = true;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_attr_setstacksize(&attributes, 2 * abi::mostCpuFrameBytes);
  const auto start = [](void *given) -> void * {
    const Share &share = *static_cast<Share *>(given);
    share.pool->serve(&share - share.pool->shares.data());
  };
  // The others take the share of a thread that does not start.
  for (Share &share : std::span(shares).subspan(1)) {
    share.pool = this;
    pthread_t thread{};
    pthread_create(&thread, &attributes, start, &share);
  }
  pthread_attr_destroy(&attributes);
}

void ThreadPool::run(std::int64_t tasks, const std::function<void(std::int64_t)> &task) {
  std::unique_lock lock(mutex, std::defer_lock);
  std::int64_t first = 0;
  while (first < tasks && (first + 1 == tasks || shares.size() == 1 || !lock.try_lock()))
    task(first++);
  if (first == tasks)
    return;
  if (!hasThreads)
    startThreads();
  runTask = &task;
  floatModes = _mm_getcsr();
  for (; first < tasks; first += mostTasks)
    runTogether(first, std::min<std::int64_t>(tasks - first, mostTasks));
}

void ThreadPool::runTogether(std::int64_t first, std::uint32_t tasks) {
  firstTask = first;
  unfinished.store(tasks, relaxed);
  const Ticket job = (announced.load(relaxed) | mostTasks) + 1 + tasks;
  if (noteRelease)
    noteRelease(&announced);
  isResting.store(false, relaxed);
  announced.store(job, release);
  ++bell;
  bell.notify_all();

  work(0, job);
  for (std::uint32_t left = unfinished.load(); left != 0; left = unfinished.load())
    awaitChange(unfinished, left);
  if (noteAcquire)
    noteAcquire(&unfinished);
}

void ThreadPool::serve(unsigned thread) {
  if (kind == Work::Kernels)
    Inside::enterForGood();
  {
    const Inside inside;
    census::introduce(kind == Work::Kernels ? census::Kind::Service : census::Kind::OpenMp);
    bindToProcessCores();
  }
  for (std::uint32_t heard = 0;;) {
    awaitChange(bell, heard);
    heard = bell.load();
    work(thread, announced.load(acquire));
  }
}

/// A thread that wakes after the job's end finds every task taken.
void ThreadPool::work(unsigned thread, Ticket job) {
  const bool isCaller = thread == 0;
  finish(drain(thread, job, isCaller));
  // Only the caller watches the count, since each reader slows those that lower it.
  const auto isOver = [&] {
    return isCaller ? unfinished.load(relaxed) == 0 : announced.load(relaxed) != job;
  };
  if ((spins && spin(timeBeforeHelp, isOver)) || unfinished.load(relaxed) == 0)
    return;
  std::uint32_t done = 0;
  for (std::size_t k = 1; k < shares.size() && !isOver(); ++k)
    done += drain((thread + k) % shares.size(), job, isCaller);
  finish(done);
}

/// Returns how many tasks this thread has run.
std::uint32_t ThreadPool::drain(std::size_t share, Ticket job, bool isCaller) {
  const Ticket none = job & ~mostTasks;
  const Ticket begin = (job & mostTasks) * share / shares.size();
  const Ticket all = none + (job & mostTasks) * (share + 1) / shares.size() - begin;
  std::atomic<Ticket> &taken = shares[share].taken;
  std::uint32_t done = 0;
  for (Ticket seen = taken.load(relaxed); std::max(seen, none) < all;) {
    const Ticket next = std::max(seen, none);
    if (!taken.compare_exchange_weak(seen, next + 1, relaxed))
      continue;
    if (done++ == 0 && !isCaller) {
      _mm_setcsr(floatModes);
      if (noteAcquire)
        noteAcquire(&announced);
    }
    (*runTask)(firstTask + static_cast<std::int64_t>(begin + next - none));
    seen = taken.load(relaxed);
  }
  return done;
}

void ThreadPool::finish(std::uint32_t tasks) {
  if (tasks != 0 && noteRelease)
    noteRelease(&unfinished);
  if (tasks != 0 && unfinished.fetch_sub(tasks) == tasks)
    unfinished.notify_one();
}

} // namespace gpuc::runtime
