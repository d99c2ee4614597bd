#include "runtime/thread_pool.h"

#include <gpuc/error.hpp>

#include <charconv>
#include <chrono>
#include <cstring>
#include <fstream>
#include <sched.h>
#include <system_error>
#include <thread>
#include <xmmintrin.h>

namespace gpuc::runtime {
namespace {

/// Spins before it sleeps: the next launch of a time-step loop comes sooner than a thread can wake.
void awaitChange(const std::atomic<std::uint32_t> &value, std::uint32_t old) {
  const auto patience = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
  while (value.load() == old) {
    if (std::chrono::steady_clock::now() > patience)
      value.wait(old);
    _mm_pause();
  }
}

/// A container may see every core, yet be given the time of a few.
unsigned coresInQuota(unsigned cores) {
  std::ifstream limit("/sys/fs/cgroup/cpu.max");
  std::uint64_t quota = 0;
  std::uint64_t period = 0;
  if (limit >> quota >> period && quota != 0 && period != 0)
    return std::min<std::uint64_t>(cores, (quota + period - 1) / period);
  return cores;
}

} // namespace

unsigned cpuThreadCount() {
  constexpr unsigned most = 4096;
  if (const char *setting = std::getenv("GPUC_THREADS"); setting && *setting) {
    const char *end = setting + std::strlen(setting);
    unsigned threads = 0;
    if (std::from_chars(setting, end, threads).ptr != end || threads == 0 || threads > most)
      throw error("GPUC_THREADS=" + std::string(setting) + " is not a number from 1 to " +
                  std::to_string(most) + "; unset it to use every core");
    return threads;
  }
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0)
    return coresInQuota(std::max(1U, std::thread::hardware_concurrency()));
  return coresInQuota(CPU_COUNT(&cores));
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
