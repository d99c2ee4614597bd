#include "runtime/support/inside.h"

#include "runtime/support/keeping_errno.h"

#include <algorithm>
#include <array>
#include <span>
#include <sys/syscall.h>
#include <unistd.h>

namespace gpuc::runtime {
namespace {

/// No thread nests this deeply.
constexpr unsigned forGood = 1U << 30;

constinit thread_local std::array<siginfo_t, 16> postponed{};

} // namespace

void Inside::enterForGood() {
  depth += depth < forGood ? forGood : 0;
  sigset_t signals;
  sigfillset(&signals);
  for (const int ofThisThread : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF})
    sigdelset(&signals, ofThisThread);
  pthread_sigmask(SIG_SETMASK, &signals, nullptr);
}

bool Inside::postpone(const siginfo_t &signal) {
  if (depth == 0 || depth >= forGood)
    return false;
  // As the kernel does, this keeps only one of each ordinary signal.
  const bool isKnown =
      signal.si_signo < SIGRTMIN && std::ranges::count(std::span(postponed).first(waiting),
                                                       signal.si_signo, &siginfo_t::si_signo) != 0;
  if (!isKnown && waiting < postponed.size())
    postponed[waiting++] = signal;
  return true;
}

void Inside::raiseWaiting() {
  const KeepingErrno kept;
  // A handler may enter the runtime, or jump away.
  while (waiting != 0) {
    siginfo_t signal = postponed.front();
    std::shift_left(postponed.begin(), postponed.begin() + waiting--, 1);
    syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), signal.si_signo, &signal);
  }
}

} // namespace gpuc::runtime
