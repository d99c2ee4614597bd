#include "runtime/thread_pool.h"

#include "runtime/cores.h"

#include <chrono>
#include <system_error>
#include <thread>
#include <xmmintrin.h>

namespace gpuc::runtime {

ThreadPool::ThreadPool(unsigned threads) : spins(threads <= usableCores()), shares(threads) {}

/// Spins before it sleeps: the next launch of a time-step loop comes sooner than a thread can wake.
void ThreadPool::awaitChange(const std::atomic<std::uint32_t> &value, std::uint32_t old) const {
  const auto patience = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
  while (value.load() == old) {
    if (!spins || std::chrono::steady_clock::now() > patience)
      value.wait(old);
    _mm_pause();
  }
}

void ThreadPool::startThreads() {
  hasThreads = true;
  try {
    for (unsigned thread = 1; thread < shares.size(); ++thread)
      std::thread([this, thread] { serve(thread); }).detach();
  } catch (const std::system_error &) { // NOLINT(bugprone-empty-catch): the others take its share.
  }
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
  const auto threads = static_cast<std::int64_t>(shares.size());
  for (std::int64_t thread = 0; thread < threads; ++thread) {
    shares[thread].next.store(first + (tasks - first) * thread / threads,
                              std::memory_order_relaxed);
    shares[thread].end = first + (tasks - first) * (thread + 1) / threads;
  }
  job = &task;
  floatModes = _mm_getcsr();
  isOpen.store(true);
  ++epoch;
  epoch.notify_all();

  work(0);
  // Every task is taken now. A thread that wakes late finds the job closed, and is not waited for.
  isOpen.store(false);
  for (std::uint32_t busy = helpers.load(); busy != 0; busy = helpers.load())
    awaitChange(helpers, busy);
}

void ThreadPool::serve(unsigned thread) {
  for (std::uint32_t seen = 0;;) {
    awaitChange(epoch, seen);
    seen = epoch.load();
    ++helpers;
    if (isOpen.load()) {
      _mm_setcsr(floatModes);
      work(thread);
    }
    if (--helpers == 0)
      helpers.notify_one();
  }
}

void ThreadPool::work(unsigned thread) {
  for (std::size_t k = 0; k < shares.size(); ++k) {
    Share &share = shares[(thread + k) % shares.size()];
    while (share.next.load(std::memory_order_relaxed) < share.end)
      if (const std::int64_t task = share.next.fetch_add(1, std::memory_order_relaxed);
          task < share.end)
        (*job)(task);
  }
}

} // namespace gpuc::runtime
