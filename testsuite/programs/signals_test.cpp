// The guard's faults never reach the program, and the program's own signals always do.
#include "testsuite/programs/on_device.h"

#include <array>
#include <csetjmp>
#include <csignal>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <thread>

namespace {

using UnsanitizableSignals = WithCells;
AUTOMATIC_AND_RESIDENT(UnsanitizableSignals);

int *closedPage() {
  return static_cast<int *>(
      mmap(nullptr, pageBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

std::span<int> watched;
volatile std::sig_atomic_t faults = 0;

/// It reads data that is on the device, and opens the page, so that the program goes on.
void mendFault(int, siginfo_t *signal, void *) {
  faults = faults + 1 + (wrongOnHost(watched, 2) * 100);
  mprotect(signal->si_addr, pageBytes, PROT_READ | PROT_WRITE);
}

void install(void (*handler)(int, siginfo_t *, void *), int number = SIGSEGV) {
  struct sigaction action{};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO;
  sigfillset(&action.sa_mask);
  sigaction(number, &action, nullptr);
}

/// A child runs this, so `isEarly` means before the first launch of the process.
void faultOnce(std::span<int> cells, bool isEarly) {
  watched = cells;
  volatile int *page = closedPage();
  if (isEarly)
    install(mendFault);
  paint(cells, 1);
  if (!isEarly)
    install(mendFault);
  paint(cells, 1);
  const int wrong = wrongOnHost(cells, 1);
  paint(cells, 2);
  *page = 1;
  struct sigaction now{};
  sigaction(SIGSEGV, nullptr, &now);
  std::fprintf(stderr, "%d wrong, %d fault, own handler %d", wrong, faults,
               int{now.sa_sigaction == mendFault});
  std::exit(int{testing::Test::HasFailure()});
}

TEST_P(UnsanitizableSignals, OnlyRealFaultsReachTheProgramsHandler) {
  for (const bool isEarly : {true, false})
    EXPECT_EXIT(faultOnce(cells, isEarly), testing::ExitedWithCode(0),
                "^0 wrong, 1 fault, own handler 1$");
}

TEST_P(UnsanitizableSignals, ARealFaultWithoutAHandlerEndsTheProcess) {
  const auto crash = [&] {
    const rlimit noCore{};
    setrlimit(RLIMIT_CORE, &noCore);
    volatile int *page = closedPage();
    paint(cells, 1);
    *page = cells[cellCount / 2];
  };
  EXPECT_EXIT(crash(), testing::KilledBySignal(SIGSEGV), "");
}

TEST_P(UnsanitizableSignals, AHandlerMayJumpOut) {
  static sigjmp_buf resume;
  const auto recover = [&] {
    install([](int, siginfo_t *, void *) { siglongjmp(resume, 1); });
    volatile int *page = closedPage();
    static int wrong = 0;
    for (static int round = 0; round < 20; ++round) {
      if (sigsetjmp(resume, 1) == 0) {
        paint(cells, round);
        *page = 1;
      }
      wrong += wrongOnHost(cells, round);
    }
    std::exit(wrong + int{HasFailure()});
  };
  EXPECT_EXIT(recover(), testing::ExitedWithCode(0), "");
}

TEST_P(UnsanitizableSignals, AHandlerMayJumpOutAtEachLevelOfARecursion) {
  static sigjmp_buf resume;
  const auto probe = [](const auto &deeper, volatile int *page, int levels) -> void {
    if (levels == 0)
      std::exit(0);
    // The system aligns a handler's frame, so a smaller step might not move it.
    std::array<volatile int, 32> step{};
    if (sigsetjmp(resume, 1) == 0)
      *page = step[levels];
    deeper(deeper, page, levels - 1);
  };
  const auto descend = [&] {
    install([](int, siginfo_t *, void *) { siglongjmp(resume, 1); });
    paint(cells, 1);
    probe(probe, closedPage(), 30);
  };
  EXPECT_EXIT(descend(), testing::ExitedWithCode(0), "");
}

TEST_P(UnsanitizableSignals, AThreadThatBlocksThemAll) {
  std::atomic<int> turn = 0;
  int wrong = -1;
  std::jthread reader([&] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    turn = 1;
    while (turn != 2)
      std::this_thread::yield();
    wrong = wrongOnHost(cells, 4);
  });
  while (turn != 1)
    std::this_thread::yield();
  paint(cells, 4);
  turn = 2;
  reader.join();
  EXPECT_EQ(wrong, 0);
}

#if __GLIBC_PREREQ(2, 34)
TEST_P(UnsanitizableSignals, ATimersThread) {
  static std::atomic<int> wrong;
  wrong = -1;
  watched = cells;
  paint(cells, 6);
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD;
  event.sigev_value.sival_int = 6;
  event.sigev_notify_function = [](sigval first) { wrong = wrongOnHost(watched, first.sival_int); };
  timer_t timer{};
  ASSERT_EQ(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
  const itimerspec soon{{}, {0, 1000}};
  timer_settime(timer, 0, &soon, nullptr);
  while (wrong < 0)
    std::this_thread::yield();
  timer_delete(timer);
  EXPECT_EQ(wrong, 0);
}
#endif

/// A checkpoint must hold one whole step, and the latest, whenever its signal comes.
TEST_P(UnsanitizableSignals, ASignalDuringLaunches) {
  static std::atomic<int> step, checkpoints, wrong;
  step = checkpoints = wrong = 0;
  watched = cells;
  paint(cells, 0);
  install(
      [](int, siginfo_t *, void *) {
        const int first = watched[0];
        if (first < step || first > step + 1 || wrongOnHost(watched, first) != 0)
          ++wrong;
        ++checkpoints;
      },
      SIGALRM);
  for (int round = 0; round < 20; ++round) {
    const itimerval once{{}, {0, 3000 + (137 * round)}};
    setitimer(ITIMER_REAL, &once, nullptr);
    for (; checkpoints == round; ++step)
      addTo(cells, 1);
  }
  EXPECT_EQ(wrongOnHost(cells, step), 0);
  // Where a launch runs in place, a handler sees it half done, as it would a serial loop.
  EXPECT_TRUE(wrong == 0 || worksInPlace()) << wrong;
}

} // namespace
