#include "runtime/host/service.h"

#include "runtime/streams/outcome.h"
#include "runtime/support/census.h"
#include "runtime/support/fork.h"
#include "runtime/support/inside.h"
#include "runtime/support/keeping_errno.h"

#include <semaphore.h>
#include <thread>
#include <unistd.h>
#include <unwind.h>

namespace gpuc::runtime::host {
namespace {

struct Request {
  Trigger &trigger;
  const Job &job;
  ThreadMemory *memory;
  std::uintptr_t address;
};

/// Semaphores are what a handler may use.
struct Service {
  Service() {
    sem_init(&turn, 0, 1);
    sem_init(&asked, 0, 0);
    sem_init(&answered, 0, 0);
  }
  [[noreturn]] void serve();

  sem_t turn{};
  sem_t asked{};
  sem_t answered{};
  pid_t process = getpid();
  const Request *request = nullptr;
  std::atomic<bool> isRunning = false;
  /// This names the data of the fault that is being served.
  std::array<std::atomic<char>, 512> subject{};
};

PerProcess<Service> service;

void print(std::string_view text) {
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text.data(), text.size());
}

void run(Trigger &trigger, const Job &job, ThreadMemory &memory) noexcept {
  const Charge charge(trigger);
  try {
    job(memory);
  } catch (const std::exception &) {
    endWithError();
  }
}

void Service::serve() {
  Inside::enterForGood();
  census::introduce(census::Kind::Service);
  ThreadMemory &own = adoptThread();
  for (;;) {
    while (sem_wait(&asked) != 0)
      continue;
    std::string name;
    if (request->address != 0) {
      const Reservation reservation = own.lock();
      for (const Copy *copy :
           own.residency.copies().in(pagesAround({request->address, request->address + 1})))
        name = copy->name;
    }
    for (std::size_t k = 0; k <= name.size() && k + 1 < subject.size(); ++k)
      subject[k].store(name[k], std::memory_order_relaxed);
    run(request->trigger, request->job, request->memory ? *request->memory : own);
    own.streams.failures.handOver();
    sem_post(&answered);
  }
}

bool isCalledByDriver() {
  bool isFound = false;
  _Unwind_Backtrace(
      [](_Unwind_Context *frame, void *found) {
        *static_cast<bool *>(found) |= driverCode.contains(_Unwind_GetIP(frame));
        return _URC_NO_REASON;
      },
      &isFound);
  return isFound;
}

[[noreturn]] void giveUp(const char *why) {
  print("gpuc: error: ");
  const Service &own = service.get();
  if (own.subject.front() == '\0')
    print("a kernel's data");
  for (std::size_t k = 0; const char character = own.subject[k]; ++k)
    print({&character, 1});
  print(" is on the device, and cannot come back for ");
  print(why);
  print("\n");
  std::abort();
}

/// A driver that faults holds the locks that the copy back needs.
void await(sem_t &semaphore) {
  constexpr int patience = 2;
  timespec end{};
  clock_gettime(CLOCK_REALTIME, &end);
  end.tv_sec += patience;
  while (sem_timedwait(&semaphore, &end) != 0) {
    if (errno == EINTR)
      continue;
    if (isCalledByDriver())
      giveUp("the GPU's driver, which is using it; keep an accessor on it alive during that call, "
             "or do not make it resident");
    if (getpid() != service.get().process)
      giveUp("the child of a raw 'clone'; use 'fork'");
    end.tv_sec += patience;
  }
}

} // namespace

void startService() {
  Service &own = service.get();
  if (own.isRunning.load(std::memory_order_relaxed) || own.isRunning.exchange(true))
    return;
  const census::ServiceStart start;
  std::thread([&own] { own.serve(); }).detach();
}

void perform(Trigger trigger, const Job &job, std::uintptr_t address) noexcept {
  const KeepingErrno kept;
  const Inside inside;
  int cancels = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancels);
  if (Service &own = service.get(); (isInHandler || address != 0) && own.isRunning) {
    if (Reservation::isHeldByCaller())
      giveUp("gpuc's own runtime, which has been given its memory; an allocator must not reuse a "
             "block before it has been freed");
    trigger.takeFrames();
    const Request request{trigger, job, ownMemory, address};
    await(own.turn);
    own.request = &request;
    sem_post(&own.asked);
    await(own.answered);
    sem_post(&own.turn);
  } else {
    run(trigger, job, ownMemory ? *ownMemory : adoptThread());
  }
  pthread_setcancelstate(cancels, nullptr);
}

} // namespace gpuc::runtime::host
