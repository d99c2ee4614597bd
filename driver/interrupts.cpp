#include "driver/interrupts.h"

#include <llvm/Support/Signals.h>

#include <array>
#include <atomic>
#include <charconv>
#include <csignal>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace gpuc::driver {
namespace {

// A signal handler can reach nothing else.
std::array<std::atomic<pid_t>, 16> tools;
std::atomic<bool> isInterrupted = false;
std::array<char, 64> childrenPath;

void stop(pid_t process) {
  if (process > 0 && kill(process, SIGTERM) == 0)
    waitpid(process, nullptr, 0);
}

/// Clang's driver does not say which processes it has started.
void stopMainThreadsChildren() {
  std::array<char, 256> text{};
  const int file = open(childrenPath.data(), O_RDONLY);
  const ssize_t size = file < 0 ? 0 : read(file, text.data(), text.size());
  const char *const end = text.data() + std::max<ssize_t>(size, 0);
  for (const char *next = text.data(); next < end; ++next) {
    pid_t child = 0;
    next = std::from_chars(next, end, child).ptr;
    stop(child);
  }
}

void onInterrupt(int number) {
  if (isInterrupted.exchange(true))
    return;
  stopMainThreadsChildren();
  for (const std::atomic<pid_t> &tool : tools)
    stop(tool);
  llvm::sys::RunInterruptHandlers();
  std::signal(number, SIG_DFL);
  std::raise(number);
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_UNBLOCK, &all, nullptr);
}

} // namespace

void stopToolsOnInterrupt() {
  std::snprintf(childrenPath.data(), childrenPath.size(), "/proc/self/task/%d/children", getpid());
  for (const int number : {SIGHUP, SIGINT, SIGTERM})
    std::signal(number, onInterrupt);
}

WatchedTool::WatchedTool(pid_t process) : watched(process) {
  for (std::atomic<pid_t> &tool : tools)
    if (pid_t none = 0; tool.compare_exchange_strong(none, watched))
      return;
}

WatchedTool::~WatchedTool() {
  for (std::atomic<pid_t> &tool : tools)
    if (pid_t own = watched; tool.compare_exchange_strong(own, 0))
      return;
}

void yieldToInterrupt() {
  while (isInterrupted)
    pause();
}

} // namespace gpuc::driver
