#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <vector>

namespace gpuc::runtime {

/// Runs numbered tasks on all cores. Each thread starts on a share of its own, so that it meets the
/// same data in launch after launch, and then helps with the others'.
///
/// Its threads start at first use and never end, so a pool that has been used is never destroyed.
class ThreadPool {
public:
  explicit ThreadPool(unsigned threads);

  /// Returns when all have run. `task` does not throw. A caller that finds the pool busy works
  /// alone until it is free.
  void run(std::int64_t tasks, const std::function<void(std::int64_t)> &task);

private:
  struct alignas(64) Share {
    std::atomic<std::int64_t> next = 0;
    std::int64_t end = 0;
  };

  void awaitChange(const std::atomic<std::uint32_t> &value, std::uint32_t old) const;
  void startThreads();
  [[noreturn]] void serve(unsigned thread);
  void work(unsigned thread);

  /// Held by the caller whose job the threads serve.
  std::mutex mutex;
  bool hasThreads = false;
  /// With more threads than cores, one that spins keeps another from its work.
  bool spins;
  std::vector<Share> shares;
  const std::function<void(std::int64_t)> *job = nullptr;
  /// The caller's rounding and denormal modes, so that no result depends on who runs a task.
  unsigned floatModes = 0;
  alignas(64) std::atomic<std::uint32_t> epoch = 0;
  std::atomic<bool> isOpen = false;
  alignas(64) std::atomic<std::uint32_t> helpers = 0;
};

} // namespace gpuc::runtime
