#include "runtime/launch/replay.h"

#include "runtime/devices/cpu/quiet_arithmetic.h"
#include "runtime/support/debugger.h"
#include "runtime/support/keeping_errno.h"
#include "runtime/support/mappings.h"

#include <cerrno>
#include <cstring>
#include <memory_resource>

namespace gpuc::runtime {
namespace {

std::optional<bool> readSetting() {
  const char *given = std::getenv("GPUC_REPLAY");
  const std::string setting = given ? given : "";
  if (!setting.empty() && setting != "0" && setting != "1")
    throw error("GPUC_REPLAY=" + setting + " is neither 0 nor 1");
  return setting.empty() ? std::nullopt : std::optional(setting == "1");
}

bool hasDebugger() {
  static const bool isAttached = isDebugged();
  return isAttached;
}

/// A replay leaves neither `errno` nor floating-point flags.
class Session : public detail::replay_state {
public:
  Session() { currentReplay = this; }
  Session(const Session &) = delete;
  Session &operator=(const Session &) = delete;
  ~Session() { currentReplay = nullptr; }

  std::pmr::monotonic_buffer_resource itemMemory{std::pmr::new_delete_resource()};

private:
  const KeepingErrno kept;
  const QuietArithmetic quiet;
};

void runItems(const Request &request, std::int64_t items) {
  const abi::Replay &code = *request.replay;
  const abi::Descriptor &descriptor = request.descriptor;
  const std::span<const abi::Axis> space = request.launch.space;
  Session session;
  std::pmr::monotonic_buffer_resource values(std::pmr::new_delete_resource());
  void *total = nullptr;
  void *value = nullptr;
  if (code.combine) {
    total = values.allocate(descriptor.valueBytes, descriptor.valueAlignment);
    value = values.allocate(descriptor.valueBytes, descriptor.valueAlignment);
    code.initial(request.closure, total);
  }
  std::array<std::int64_t, 4> index{};
  std::ranges::transform(space, index.begin(), &abi::Axis::lower);
  for (; items != 0; --items) {
    code.item(request.closure, value, index[0], index[1], index[2], index[3]);
    if (code.combine)
      code.combine(request.closure, total, value);
    session.itemMemory.release();
    for (std::size_t d = space.size(); d-- != 0;) {
      if (++index[d] - space[d].lower != space[d].count)
        break;
      index[d] = space[d].lower;
    }
  }
}

} // namespace

bool isWanted(const abi::Replay &replay) {
  static const std::optional<bool> setting = readSetting();
  return setting ? *setting : replay.isInstrumented != 0 || hasDebugger();
}

Launch::Order orderBeforeReplay() {
  return hasDebugger() ? Launch::Order::ItemByItem : Launch::Order::OneThread;
}

bool writesSharedMemory(const Request &request, const Operands &operands) {
  const auto shared = std::ranges::find_if(operands.sets, [](const AliasSet &set) {
    return set.isWritten && isSharedMapping(set.host);
  });
  if (shared == operands.sets.end())
    return false;
  static std::atomic_flag hasSaid;
  if (!hasSaid.test_and_set())
    std::fprintf(stderr,
                 "gpuc: no debugger, sanitizer or coverage sees kernels that write shared memory, "
                 "such as the one at %s\n",
                 request.kernel.location.c_str());
  return true;
}

bool replay(const Request &request, Outcome &outcome) {
  const bool hasPassed = outcome.failure.site == 0;
  if (!request.replay->item) {
    request.terms->isLeftToCaller = hasPassed;
    if (hasPassed)
      outcome = {};
    return false;
  }
  if (!hasPassed && (!hasDebugger() || request.kernel.mayExit))
    return false;
  outcome.log.clear();
  outcome.logOverflowed = false;
  try {
    runItems(request, outcome.itemsStarted);
  } catch (...) {
    // The checked kernel's own error follows.
    if (hasPassed)
      throw;
  }
  return hasPassed;
}

void *allocateForItem(std::size_t bytes, std::size_t alignment) {
  return std::memset(static_cast<Session *>(currentReplay)->itemMemory.allocate(bytes, alignment),
                     0, bytes);
}

} // namespace gpuc::runtime
