#include "runtime/allocations/heap.h"
#include "runtime/allocations/table.h"
#include "runtime/host/boundary.h"
#include "runtime/host/hooks.h"
#include "runtime/host/signals.h"
#include "runtime/host/system_call.h"
#include "runtime/support/census.h"
#include "runtime/support/inside.h"
#include "runtime/support/mappings.h"

#include <dlfcn.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unwind.h>

namespace gpuc::runtime::host {
namespace {

constinit Function realMunmap, realMremap, realMprotect, realMadvise, realMmap, realMmap64;

void beforeUnmapping(Word begin, Word bytes) {
  if (const Range pages = pagesAround(saturated(begin, bytes));
      begin % pageBytes == 0 && !Inside::isActive() && Guard::reaches(pages, Protection::Open))
    perform({"a release"}, [&](ThreadMemory &memory) { memory.release(pages); });
}

/// The mappings that the runtime and the drivers make for it hold nothing of the program's.
bool recordsMappings() { return heap::isRecorded && !Inside::isActive(); }

void unrecordMappings(Word begin, Word bytes) {
  if (recordsMappings())
    heap::removeMappings(pagesAround(saturated(begin, bytes)));
}

bool hasFailed(Word mapping) { return mapping == reinterpret_cast<Word>(MAP_FAILED); }

Word recordedMapping(Word begin, Word bytes, bool isPlaced = false) {
  if (recordsMappings() && !hasFailed(begin) && bytes != 0)
    heap::addMapping(saturated(begin, bytes), isPlaced);
  return begin;
}

/// Returns 0 for a mapping with pages beyond the end of its file, which cannot be read.
Word withinFile(Word bytes, Word file, Word offset) {
  struct stat status{};
  if (!recordsMappings() || fstat(static_cast<int>(file), &status) != 0 || !S_ISREG(status.st_mode))
    return bytes;
  // A file that may still grow into the mapping leaves its extent unknown.
  return pagesAround({0, std::max<Word>(status.st_size, offset) - offset}).end >= bytes ? bytes : 0;
}

Word hookMunmap(Word begin, Word bytes, Word c, Word d, Word e, Word f) {
  beforeUnmapping(begin, bytes);
  unrecordMappings(begin, bytes);
  return realMunmap(begin, bytes, c, d, e, f);
}

template <Function &Real>
Word hookMmap(Word begin, Word bytes, Word access, Word flags, Word e, Word f) {
  if ((flags & MAP_FIXED) != 0) {
    beforeUnmapping(begin, bytes);
    unrecordMappings(begin, bytes);
  }
  const Word start = Real(begin, bytes, access, flags, e, f);
  if ((access & PROT_READ) != 0)
    return recordedMapping(start, (flags & MAP_ANONYMOUS) != 0 ? bytes : withinFile(bytes, e, f),
                           (flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)) != 0);
  // The pages may be opened later, where a block has been freed.
  heap::forgetFreed(start);
  return start;
}

/// Comes before a call that may move the pages, change their protection or discard their contents.
void unguard(Range pages, const Function &callee) {
  if (!Inside::isActive() && Guard::reaches(pages, Protection::Open))
    perform({"a call of", callee.address}, [&](ThreadMemory &memory) { memory.dismiss(pages); });
}

Word hookMadvise(Word begin, Word bytes, Word c, Word d, Word e, Word f) {
  unguard(saturated(begin, bytes), realMadvise);
  return realMadvise(begin, bytes, c, d, e, f);
}

Word hookMprotect(Word begin, Word bytes, Word access, Word d, Word e, Word f) {
  unguard(saturated(begin, bytes), realMprotect);
  if ((access & PROT_READ) == 0)
    unrecordMappings(begin, bytes);
  return realMprotect(begin, bytes, access, d, e, f);
}

Word hookMremap(Word begin, Word bytes, Word wanted, Word flags, Word target, Word f) {
  const Range pages = pagesAround(saturated(begin, bytes));
  unguard(pages, realMremap);
  if ((flags & MREMAP_FIXED) != 0)
    beforeUnmapping(target, wanted);
  unrecordMappings(begin, bytes);
  Word result = realMremap(begin, bytes, wanted, flags, target, f);
  if (hasFailed(result) && errno == EFAULT && !Inside::isActive()) {
    const Inside inside;
    result =
        reinterpret_cast<Word>(isMapped(pages) ? remapPieces(pages, wanted, static_cast<int>(flags),
                                                             reinterpret_cast<void *>(target))
                                               : (errno = EFAULT, MAP_FAILED));
  }
  if (hasFailed(result))
    return recordedMapping(begin, bytes), result;
  unrecordMappings(result, wanted);
  return recordedMapping(result, wanted);
}

constinit Original<_Unwind_Reason_Code(_Unwind_Exception *)> realRaise;

/// A library whose effects are known may throw, and the handler may be foreign.
_Unwind_Reason_Code hookRaise(_Unwind_Exception *exception) {
  if (!Inside::isActive() && isStaying())
    beforeForeignCode({"an exception"});
  return realRaise(exception);
}

using Routine = void *(*)(void *);
constinit Original<int(pthread_t *, const pthread_attr_t *, Routine, void *)> realCreate;

struct ThreadStart {
  Routine routine;
  void *argument;
  census::Kind kind;
  sem_t isKnown = {};
};

void *startThread(void *given) {
  auto &start = *static_cast<ThreadStart *>(given);
  const ThreadStart own{start.routine, start.argument, start.kind};
  {
    const Inside inside;
    census::introduce(own.kind);
    unblockFaults();
  }
  sem_post(&start.isKnown);
  return own.routine(own.argument);
}

census::Kind kindOfThread(Routine routine) {
  if (Inside::isActive() || isInMpi)
    return census::Kind::Service;
  if (std::exchange(startsMarkedThread, false))
    return census::Kind::Marked;
  Dl_info symbol{};
  const std::string_view file =
      dladdr(reinterpret_cast<void *>(routine), &symbol) != 0 ? symbol.dli_fname : "";
  return std::ranges::any_of(std::array{"/libomp", "/libiomp", "/libgomp"},
                             [&](const char *name) { return file.find(name) != file.npos; })
             ? census::Kind::OpenMp
             : census::Kind::Foreign;
}

int hookCreate(pthread_t *thread, const pthread_attr_t *attributes, Routine routine,
               void *argument) {
  ThreadStart start{routine, argument, kindOfThread(routine)};
  // The call may have come through a pointer, and so have passed the gate.
  if (start.kind == census::Kind::Foreign && isStaying())
    beforeForeignCode({"the start of a thread that gpuc has not compiled"});
  sem_init(&start.isKnown, 0, 0);
  const int status = realCreate(thread, attributes, startThread, &start);
  int cancels = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancels);
  while (status == 0 && sem_wait(&start.isKnown) != 0)
    continue;
  pthread_setcancelstate(cancels, nullptr);
  sem_destroy(&start.isKnown);
  return status;
}

constinit Original<int(clockid_t, sigevent *, timer_t *)> realTimerCreate;

/// The C library starts a timer's threads with all signals blocked.
int hookTimerCreate(clockid_t clock, sigevent *event, timer_t *timer) {
  if (!event || event->sigev_notify != SIGEV_THREAD)
    return realTimerCreate(clock, event, timer);
  // A thread may start even after its timer has been deleted, so this is never freed.
  sigevent wrapped = *event;
  wrapped.sigev_value.sival_ptr = new sigevent(*event);
  wrapped.sigev_notify_function = [](sigval given) {
    unblockFaults();
    const auto &own = *static_cast<sigevent *>(given.sival_ptr);
    own.sigev_notify_function(own.sigev_value);
  };
  return realTimerCreate(clock, &wrapped, timer);
}

constinit Original<pid_t()> realPlainFork;

/// Unlike `fork`, it calls no handlers.
pid_t hookPlainFork() {
  openEverything({"a call of", realPlainFork.address});
  return realPlainFork();
}

constinit std::atomic<void *> realDlopen = nullptr;

} // namespace

/// A new library's calls are not redirected until the next launch, and it may install handlers.
[[gnu::used]] void *beforeDlopen(const char *path, int mode,
                                 const void *caller) asm("gpuc_before_dlopen");
void *beforeDlopen(const char *path, int mode, const void *caller) {
  mayHaveNewLibrary = true;
  if (!Inside::isActive()) {
    // What a driver loads for itself gives the program no memory.
    if (path && (mode & RTLD_NOLOAD) == 0 && !driverCode.contains(reinterpret_cast<Word>(caller)))
      heap::hasUnseenCode = true;
    openEverything({"a call of", realDlopen});
  }
  return realDlopen;
}

// `dlopen` searches where its caller does, so the hook must end with a jump.
extern "C" [[gnu::visibility("hidden")]] void
gpuc_dlopen_hook(); // NOLINT(readability-identifier-naming)
asm(R"(
  .pushsection .text
  .type gpuc_dlopen_hook, @function
gpuc_dlopen_hook:
  .cfi_startproc
  endbr64
  sub $24, %rsp
  .cfi_adjust_cfa_offset 24
  mov %rdi, (%rsp)
  mov %rsi, 8(%rsp)
  mov 24(%rsp), %rdx
  call gpuc_before_dlopen
  mov (%rsp), %rdi
  mov 8(%rsp), %rsi
  add $24, %rsp
  .cfi_adjust_cfa_offset -24
  jmp *%rax
  .cfi_endproc
  .size gpuc_dlopen_hook, . - gpuc_dlopen_hook
  .popsection
)");

void addSystemHooks(std::vector<Redirection> &all) {
  all.insert(all.end(), {realMunmap.to("munmap", hookMunmap),
                         realMmap.to("mmap", hookMmap<realMmap>),
                         realMmap64.to("mmap64", hookMmap<realMmap64>),
                         realMremap.to("mremap", hookMremap),
                         realMprotect.to("mprotect", hookMprotect),
                         realMadvise.to("madvise", hookMadvise),
                         realRaise.to("_Unwind_RaiseException", hookRaise),
                         realCreate.to("pthread_create", hookCreate),
                         realTimerCreate.to("timer_create", hookTimerCreate),
                         realPlainFork.to("_Fork", hookPlainFork),
                         {"dlopen", reinterpret_cast<void *>(gpuc_dlopen_hook), &realDlopen}});
}

} // namespace gpuc::runtime::host
