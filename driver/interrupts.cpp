#include "driver/interrupts.h"

#include <llvm/Support/Signals.h>
#include <llvm/Support/Threading.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace gpuc::driver {
namespace {

// A signal handler can reach nothing else. A negative number is a thread that is starting a tool.
std::array<std::atomic<pid_t>, 16> tools;
std::atomic<bool> isInterrupted = false;

void stop(pid_t process) {
  if (process > 0 && kill(process, SIGTERM) == 0)
    waitpid(process, nullptr, 0);
}

void stopChildrenOf(pid_t thread) {
  std::array<char, 64> path{"/proc/self/task/"};
  char *const number = path.data() + std::strlen(path.data());
  std::ranges::copy("/children", std::to_chars(number, number + 16, thread).ptr);
  std::array<char, 256> text{};
  const int file = open(path.data(), O_RDONLY);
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
  // Clang's driver does not say which processes it has started.
  stopChildrenOf(getpid());
  for (const pid_t tool : tools)
    tool < 0 ? stopChildrenOf(-tool) : stop(tool);
  llvm::sys::RunInterruptHandlers();
  std::signal(number, SIG_DFL);
  std::raise(number);
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_UNBLOCK, &all, nullptr);
}

} // namespace

void stopToolsOnInterrupt() {
  for (const int number : {SIGHUP, SIGINT, SIGTERM})
    std::signal(number, onInterrupt);
}

WatchedTool::WatchedTool() {
  const auto thread = static_cast<pid_t>(llvm::get_threadid());
  for (std::atomic<pid_t> &tool : tools)
    if (pid_t none = 0; !watched && tool.compare_exchange_strong(none, -thread))
      watched = &tool;
  yieldToInterrupt();
}

WatchedTool::~WatchedTool() { hasStarted(0); }

void WatchedTool::hasStarted(pid_t process) {
  if (watched)
    *watched = process;
}

void yieldToInterrupt() {
  while (isInterrupted)
    pause();
}

} // namespace gpuc::driver
