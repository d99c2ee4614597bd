#include "runtime/host/signals.h"

#include "runtime/host/service.h"
#include "runtime/support/inside.h"
#include "runtime/support/keeping_errno.h"

#include <ucontext.h>
#include <utility>

namespace gpuc::runtime::host {
namespace {

using Action = struct sigaction;
using Handler = void (*)(int);
using FullHandler = void (*)(int, siginfo_t *, void *);

/// A wrapper chooses these itself, and gives the program its own back.
constexpr unsigned ownFlags = SA_SIGINFO | SA_NODEFER | SA_RESETHAND;

struct Wrapped {
  Handler handler = nullptr;
  unsigned flags = 0;
  std::atomic<bool> isReady = false;
};

constexpr std::size_t mostHandlers = 128;
constinit std::array<Wrapped, mostHandlers> wrapped{};
constinit std::atomic<std::size_t> wrappedCount = 0;
constinit std::atomic<bool> isWrapping = false;

constinit Original<int(int, const Action *, Action *)> realSigaction;
constinit Original<int(int, const sigset_t *, sigset_t *)> realThreadMask, realProcessMask;
constinit Original<Handler(int, Handler)> realSignal, realSystemVSignal;

int install(int number, const Action *action, Action *old) {
  return realSigaction.address ? realSigaction(number, action, old)
                               : sigaction(number, action, old);
}

bool wrapInstalled(int number);

/// The signal then ends the process: when the instruction runs again, or else at once.
void takeDefaultAction(int number, const siginfo_t &signal) {
  const Action standard{};
  install(number, &standard, nullptr);
  if (signal.si_code <= 0)
    raise(number);
}

/// Returns true if the instruction should simply run again.
bool isGuards(const siginfo_t &signal, const ucontext_t &context) {
  if (signal.si_code != SEGV_ACCERR)
    return false;
  constexpr greg_t byWrite = 2, byFetch = 16;
  const greg_t cause = context.uc_mcontext.gregs[REG_ERR];
  const bool writes = (cause & byWrite) != 0;
  const auto address = reinterpret_cast<std::uintptr_t>(signal.si_addr);
  const std::uint64_t changes = Guard::changes();
  const Protection protection = Guard::at(address);
  // Another thread may have had the page opened since the fault. Only the same fault again, with no
  // change in between, tells a real one.
  static constinit thread_local std::pair<std::uintptr_t, std::uint64_t> last;
  const bool isRepeated = std::exchange(last, {address, changes}) == std::pair(address, changes);
  if ((cause & byFetch) != 0 || protection < Protection::ReadOnly)
    return (cause & byFetch) == 0 && !isRepeated && changes != 0;
  // Not every system says whether it was a write.
  const bool opens = writes || (isRepeated && protection == Protection::ReadOnly);
  perform(
      {opens ? "a write" : "a read"},
      [&](ThreadMemory &memory) { memory.serveFault(address, opens); }, address);
  return true;
}

/// The last fault whose handler has not returned. That handler may have jumped out.
struct Fault {
  std::uintptr_t frame = 0;
  /// So many such faults came before it, each within the handler of the one before.
  unsigned depth = 0;
};
constinit thread_local Fault lastFault;

/// A handler that faults itself would come here without end, since SIGSEGV is never blocked.
bool isRunaway(const ucontext_t &context) {
  constexpr unsigned deepest = 8;
  const auto frame = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  const auto interrupted = static_cast<std::uintptr_t>(context.uc_mcontext.gregs[REG_RSP]);
  const bool isNested = frame < interrupted && interrupted < lastFault.frame;
  lastFault = {frame, isNested ? lastFault.depth + 1 : 0};
  return lastFault.depth > deepest;
}

void handle(const Wrapped &program, int number, siginfo_t *signal, void *context) {
  if (number == SIGSEGV && isGuards(*signal, *static_cast<ucontext_t *>(context)))
    return;
  const bool isOfInstruction =
      number == SIGABRT ||
      (signal->si_code > 0 && (number == SIGSEGV || number == SIGBUS || number == SIGFPE ||
                               number == SIGILL || number == SIGTRAP || number == SIGSYS));
  if (program.handler == SIG_IGN && !isOfInstruction)
    return;
  if (program.handler == SIG_DFL || program.handler == SIG_IGN ||
      (number == SIGSEGV && isRunaway(*static_cast<ucontext_t *>(context))))
    return takeDefaultAction(number, *signal);
  if (!isOfInstruction && Inside::postpone(*signal))
    return;

  if ((program.flags & SA_RESETHAND) != 0) {
    const KeepingErrno kept;
    const Action standard{};
    install(number, &standard, nullptr);
    wrapInstalled(number);
  }
  unblockFaults();
  const bool wasInHandler = std::exchange(isInHandler, true);
  if (ownMemory && !Inside::isActive() && !ownMemory->remainder.isEmpty())
    perform({"a signal's handler"}, [](ThreadMemory &memory) { memory.settle(); });
  if ((program.flags & SA_SIGINFO) != 0)
    reinterpret_cast<FullHandler>(reinterpret_cast<void (*)()>(program.handler))(number, signal,
                                                                                 context);
  else
    program.handler(number);
  isInHandler = wasInHandler;
  if (number == SIGSEGV)
    lastFault = {};
}

template <std::size_t Index> void wrapper(int number, siginfo_t *signal, void *context) {
  handle(wrapped[Index], number, signal, context);
}

constexpr auto wrappers = []<std::size_t... Index>(std::index_sequence<Index...>) {
  return std::array<FullHandler, mostHandlers>{wrapper<Index>...};
}(std::make_index_sequence<mostHandlers>());

const Wrapped *wrappedBy(Handler handler) {
  const auto *found =
      std::ranges::find(wrappers, reinterpret_cast<void *>(handler),
                        [](FullHandler each) { return reinterpret_cast<void *>(each); });
  return found == wrappers.end() ? nullptr : &wrapped[found - wrappers.begin()];
}

Action unwrap(Action action) {
  if (const Wrapped *program = wrappedBy(action.sa_handler)) {
    action.sa_handler = program->handler;
    action.sa_flags = static_cast<int>((action.sa_flags & ~ownFlags) | program->flags);
  }
  return action;
}

/// A profiler's samples must come where the time is spent. Nothing changes once all wrappers are
/// taken.
Action wrap(int number, Action action) {
  action = unwrap(action);
  if (number == SIGPROF ||
      (number != SIGSEGV && (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN)))
    return action;
  const unsigned flags = action.sa_flags & ownFlags;
  std::size_t index = std::ranges::find_if(wrapped,
                                           [&](const Wrapped &each) {
                                             return each.isReady &&
                                                    each.handler == action.sa_handler &&
                                                    each.flags == flags;
                                           }) -
                      wrapped.begin();
  if (index == mostHandlers) {
    index = wrappedCount++;
    if (index >= mostHandlers)
      return action;
    wrapped[index].handler = action.sa_handler;
    wrapped[index].flags = flags;
    wrapped[index].isReady = true;
  }
  action.sa_sigaction = wrappers[index];
  action.sa_flags = static_cast<int>((action.sa_flags & ~unsigned{SA_RESETHAND}) | SA_SIGINFO |
                                     (number == SIGSEGV ? SA_NODEFER : 0));
  sigdelset(&action.sa_mask, SIGSEGV);
  return action;
}

/// Returns true if the signal has a wrapper afterwards.
bool wrapInstalled(int number) {
  Action now{};
  if (install(number, nullptr, &now) != 0)
    return false;
  const Action wanted = wrap(number, now);
  if (wanted.sa_handler != now.sa_handler || wanted.sa_flags != now.sa_flags)
    install(number, &wanted, nullptr);
  return wrappedBy(wanted.sa_handler) != nullptr;
}

int hookSigaction(int number, const Action *action, Action *old) {
  if (!isWrapping)
    return realSigaction(number, action, old);
  const Action given = action ? wrap(number, *action) : Action();
  const int status = realSigaction(number, action ? &given : nullptr, old);
  if (status == 0 && old)
    *old = unwrap(*old);
  return status;
}

template <auto &Real, unsigned Flags> Handler hookSignal(int number, Handler handler) {
  if (!isWrapping || handler == SIG_ERR)
    return Real(number, handler);
  Action action{};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(Flags);
  Action old{};
  return hookSigaction(number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

template <auto &Real> int hookMask(int how, const sigset_t *signals, sigset_t *old) {
  if (!signals || how == SIG_UNBLOCK)
    return Real(how, signals, old);
  sigset_t others = *signals;
  sigdelset(&others, SIGSEGV);
  return Real(how, &others, old);
}

} // namespace

void unblockFaults() {
  sigset_t faults;
  sigemptyset(&faults);
  sigaddset(&faults, SIGSEGV);
  pthread_sigmask(SIG_UNBLOCK, &faults, nullptr);
}

bool wrapHandlers() {
  isWrapping = true;
  unblockFaults();
  for (int number = 1; number < NSIG; ++number)
    if (number != SIGSEGV)
      wrapInstalled(number);
  return wrapInstalled(SIGSEGV);
}

void addSignalHooks(std::vector<Redirection> &all) {
  all.insert(all.end(),
             {realSigaction.to("sigaction", hookSigaction),
              realSignal.to("signal", hookSignal<realSignal, SA_RESTART>),
              realSystemVSignal.to("__sysv_signal",
                                   hookSignal<realSystemVSignal, SA_RESETHAND | SA_NODEFER>),
              realThreadMask.to("pthread_sigmask", hookMask<realThreadMask>),
              realProcessMask.to("sigprocmask", hookMask<realProcessMask>)});
}

} // namespace gpuc::runtime::host
