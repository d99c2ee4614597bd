#include "runtime/host/sharing.h"

#include "runtime/devices/cpu/serial_cutoff.h"
#include "runtime/streams/outcome.h"
#include "runtime/support/cores.h"
#include "runtime/support/fork.h"
#include "runtime/support/keeping_errno.h"

#include <utility>

namespace gpuc::runtime::host {
namespace {

/// The threads of the CPU's kernels take no signals and pass every gate, so these are others.
PerProcess<ThreadPool> pool;

/// A loop within a loop runs on the thread that meets it.
constinit thread_local bool isSharing = false;

static_assert(sizeof(SerialCutoff) <= sizeof(detail::share_history) && alignof(SerialCutoff) == 1);

} // namespace

void share(detail::share_history *history, std::int64_t items, std::int64_t parts, void *context,
           void (*work)(void *, std::int64_t, std::int64_t)) noexcept try {
  if (!history || isSharing)
    return work(context, 0, parts);
  static const unsigned threads = [] {
    const KeepingErrno kept;
    return cpuThreadCount();
  }();
  const auto task = [=](std::int64_t begin, std::int64_t end) {
    isSharing = true;
    work(context, begin, end);
    isSharing = false;
  };
  reinterpret_cast<SerialCutoff *>(history)->run(pool.get(threads, ThreadPool::Work::Program),
                                                 threads, items, parts, std::ref(task));
} catch (const error &) {
  endWithError();
}

} // namespace gpuc::runtime::host
