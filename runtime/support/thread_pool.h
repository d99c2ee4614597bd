#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <vector>

namespace gpuc::runtime {

/// Runs numbered tasks on all cores. Each thread starts on a share of its own, so that it meets the
/// same data in launch after launch, and helps with the others' only if they are late.
///
/// A short job's time goes into moving cache lines between cores. So the caller prepares nothing in
/// the threads' shares, and a thread that finishes its own writes to one common line, once.
///
/// Its threads start at first use and never end, so a pool that has been used is never destroyed.
class ThreadPool {
public:
  /// The second is the program's own code, which may do anything.
  enum class Work : std::uint8_t { Kernels, Program };

  explicit ThreadPool(unsigned threads, Work tasks = Work::Kernels);

  /// Returns when all have run. `task` does not throw. A caller that finds the pool busy works
  /// alone until it is free.
  void run(std::int64_t tasks, const std::function<void(std::int64_t)> &task);
  /// Sends idle threads to sleep now, since no job will come soon.
  void rest() { isResting.store(true, std::memory_order_relaxed); }

private:
  /// A job's serial number in the upper bits, and a number of tasks in the others.
  using Ticket = std::uint64_t;
  static constexpr Ticket mostTasks = 0xffff;

  struct alignas(64) Share {
    /// How many of its tasks have been taken, in the last job that has had any.
    std::atomic<Ticket> taken = 0;
    ThreadPool *pool = nullptr;
  };

  void awaitChange(const std::atomic<std::uint32_t> &value, std::uint32_t old) const;
  void startThreads();
  void runTogether(std::int64_t first, std::uint32_t tasks);
  [[noreturn]] void serve(unsigned thread);
  void work(unsigned thread, Ticket job);
  std::uint32_t drain(std::size_t share, Ticket job, bool isCaller);
  void finish(std::uint32_t tasks);

  /// With more threads than cores, one that spins keeps another from its work.
  bool spins;
  Work kind;
  std::vector<Share> shares;

  /// Held by the caller whose job the threads serve.
  alignas(64) std::mutex mutex;
  bool hasThreads = false;

  /// A thread may read these three once it has taken a task.
  alignas(64) const std::function<void(std::int64_t)> *runTask = nullptr;
  std::int64_t firstTask = 0;
  /// The caller's floating-point modes, so that no result depends on who runs a task.
  unsigned floatModes = 0;

  /// The last job, with all its tasks. `bell` changes after it, and has a size that can be slept
  /// on.
  alignas(64) std::atomic<Ticket> announced = 0;
  std::atomic<std::uint32_t> bell = 0;
  std::atomic<bool> isResting = false;
  alignas(64) std::atomic<std::uint32_t> unfinished = 0;
};

} // namespace gpuc::runtime
