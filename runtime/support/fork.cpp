#include "runtime/support/fork.h"

#include <pthread.h>

namespace gpuc::runtime {
namespace {

std::atomic<unsigned> forks = 0;
pthread_once_t isCounting = PTHREAD_ONCE_INIT;

} // namespace

unsigned forkCount() {
  // Unlike a static local's guard, this survives a fork by another thread.
  pthread_once(&isCounting, [] { pthread_atfork(nullptr, nullptr, [] { ++forks; }); });
  return forks.load(std::memory_order_relaxed);
}

} // namespace gpuc::runtime
