#include "runtime/launch/replay.h"

#include "runtime/devices/cpu/quiet_arithmetic.h"
#include "runtime/support/debugger.h"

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

class Session : public detail::replay_state {
public:
  Session() { currentReplay = this; }
  Session(const Session &) = delete;
  Session &operator=(const Session &) = delete;
  ~Session() { currentReplay = nullptr; }

  std::pmr::monotonic_buffer_resource itemMemory{std::pmr::new_delete_resource()};

private:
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
    for (std::size_t d = space.size(); d-- != 0 && ++index[d] - space[d].lower == space[d].count;)
      index[d] = space[d].lower;
  }
}

} // namespace

bool isWanted(const abi::Replay &replay) {
  static const std::optional<bool> setting = readSetting();
  return setting ? *setting : replay.isInstrumented != 0 || hasDebugger();
}

bool replay(const Request &request, Outcome &outcome) {
  if (!request.replay->item) {
    request.terms->isLeftToCaller = outcome.failure.site == 0;
    if (request.terms->isLeftToCaller)
      outcome = {};
    return true;
  }
  if (outcome.failure.site == 0) {
    runItems(request, outcome.itemsStarted);
  } else if (hasDebugger() && !request.kernel.mayExit) {
    try {
      runItems(request, outcome.itemsStarted);
    } catch (...) { // NOLINT(bugprone-empty-catch): the checked kernel's own error follows.
    }
  } else {
    return false;
  }
  outcome.log.clear();
  outcome.logOverflowed = false;
  return hasDebugger();
}

void *allocateForItem(std::size_t bytes, std::size_t alignment) {
  return std::memset(static_cast<Session *>(currentReplay)->itemMemory.allocate(bytes, alignment),
                     0, bytes);
}

} // namespace gpuc::runtime
