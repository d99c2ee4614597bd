#include "runtime/allocations/heap.h"
#include "runtime/allocations/table.h"
#include "runtime/host/boundary.h"
#include "runtime/host/hooks.h"
#include "runtime/host/signals.h"
#include "runtime/memory/blocks.h"
#include "runtime/memory/claiming.h"
#include "runtime/support/census.h"
#include "runtime/support/inside.h"
#include "runtime/support/mappings.h"

#include <climits>
#include <cstring>
#include <dlfcn.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/times.h>
#include <sys/uio.h>
#include <unwind.h>

namespace gpuc::runtime::host {
namespace {

using Word = std::uintptr_t;
/// All these functions take at most six integers or pointers, and return one.
using Function = Original<Word(Word, Word, Word, Word, Word, Word)>;

/// Keeps the guard from a system call's buffer, for as long as the call lasts.
class Loan {
public:
  Loan(Range buffer, bool isWritten, const void *callee) {
    // Another thread's launch may be about to guard a block's page for the sake of other bytes.
    if (buffer.empty() || !Guard::isOn() || Inside::isActive() ||
        !(Guard::reaches(buffer, Protection::Open) || blocks::owns(buffer.begin)))
      return;
    perform({"a call of", callee},
            [&](ThreadMemory &memory) { hold = beginHold(memory, buffer, isWritten); });
  }
  Loan(Loan &&other) noexcept : hold(std::exchange(other.hold, nullptr)) {}
  Loan &operator=(Loan &&) = delete;
  ~Loan() {
    if (hold)
      perform({"a system call"}, [&](ThreadMemory &memory) { endHostClaim(memory, hold); });
  }

private:
  const Claim *hold = nullptr;
};

/// The numbers are those of parameters. The size is the product of two, or one if they are the
/// same.
struct Transfer {
  const char *name;
  bool isWritten;
  unsigned buffer, size, count;
  /// The buffer may also be an array of `iovec`, or a `msghdr` that leads to one.
  enum Form : std::uint8_t { Plain, List, Message } form = Plain;
};

constexpr Transfer transfers[] = {
    {"write", false, 1, 2, 2},
    {"read", true, 1, 2, 2},
    {"pwrite", false, 1, 2, 2},
    {"pread", true, 1, 2, 2},
    {"pwrite64", false, 1, 2, 2},
    {"pread64", true, 1, 2, 2},
    {"send", false, 1, 2, 2},
    {"recv", true, 1, 2, 2},
    {"sendto", false, 1, 2, 2},
    {"recvfrom", true, 1, 2, 2},
    {"fwrite", false, 0, 1, 2},
    {"fread", true, 0, 1, 2},
    {"fwrite_unlocked", false, 0, 1, 2},
    {"fread_unlocked", true, 0, 1, 2},
    {"writev", false, 1, 2, 2, Transfer::List},
    {"readv", true, 1, 2, 2, Transfer::List},
    {"pwritev", false, 1, 2, 2, Transfer::List},
    {"preadv", true, 1, 2, 2, Transfer::List},
    {"pwritev64", false, 1, 2, 2, Transfer::List},
    {"preadv64", true, 1, 2, 2, Transfer::List},
    {"pwritev2", false, 1, 2, 2, Transfer::List},
    {"preadv2", true, 1, 2, 2, Transfer::List},
    {"pwritev64v2", false, 1, 2, 2, Transfer::List},
    {"preadv64v2", true, 1, 2, 2, Transfer::List},
    {"sendmsg", false, 1, 1, 1, Transfer::Message},
    {"recvmsg", true, 1, 1, 1, Transfer::Message},
    {"__recv_chk", true, 1, 2, 2},
    {"__recvfrom_chk", true, 1, 2, 2},
    {"__fread_unlocked_chk", true, 0, 2, 3},
    {"__read_chk", true, 1, 2, 2},
    {"__pread_chk", true, 1, 2, 2},
    {"__pread64_chk", true, 1, 2, 2},
    {"__fread_chk", true, 0, 2, 3},
    {"getrandom", true, 0, 1, 1},
};
constinit std::array<Function, std::size(transfers)> realTransfers;

Range saturated(Word begin, Word bytes) {
  return {begin, begin + std::min(bytes, allMemory.end - begin)};
}

/// A list that the system would refuse counts as empty.
std::span<const iovec> partsOf(Transfer::Form form, Word buffer, Word size) {
  if (form == Transfer::Message && buffer != 0) {
    const auto &message = *reinterpret_cast<const msghdr *>(buffer);
    return partsOf(Transfer::List, reinterpret_cast<Word>(message.msg_iov), message.msg_iovlen);
  }
  const auto count = static_cast<unsigned>(size);
  return {reinterpret_cast<const iovec *>(buffer), buffer != 0 && count <= IOV_MAX ? count : 0};
}

template <std::size_t Index> Word hookTransfer(Word a, Word b, Word c, Word d, Word e, Word f) {
  constexpr Transfer rule = transfers[Index];
  const std::array arguments{a, b, c, d, e, f};
  const Function &real = realTransfers[Index];
  const Word size = arguments[rule.size] * (rule.count == rule.size ? 1 : arguments[rule.count]);
  if constexpr (rule.form != Transfer::Plain) {
    std::vector<Loan> loans;
    if (Guard::hasPages() && !Inside::isActive())
      for (const iovec &part : partsOf(rule.form, arguments[rule.buffer], size))
        if (const Range buffer = Range::of(part.iov_base, part.iov_len);
            Guard::reaches(buffer, Protection::Open))
          loans.emplace_back(buffer, rule.isWritten, real.address);
    return real(a, b, c, d, e, f);
  } else {
    const Loan loan(saturated(arguments[rule.buffer], size), rule.isWritten, real.address);
    return real(a, b, c, d, e, f);
  }
}

/// A call that the compiler trusts, and that hands names or a small record to the system. Those may
/// share a page with a kernel's data.
struct Inquiry {
  const char *name;
  /// So many of the first parameters are names of files.
  unsigned paths;
  /// The last of so many parameters leads to a record of that size. With 0 there is none.
  unsigned parameters = 0;
  std::size_t recordBytes = 0;
};

constexpr Inquiry inquiries[] = {
    {"fopen", 1},
    {"fopen64", 1},
    {"open", 1},
    {"open64", 1},
    {"creat", 1},
    {"access", 1},
    {"mkdir", 1},
    {"rename", 2},
    {"remove", 1},
    {"unlink", 1},
    {"stat", 1, 2, sizeof(struct stat)},
    {"stat64", 1, 2, sizeof(struct stat)},
    {"fstat", 0, 2, sizeof(struct stat)},
    {"fstat64", 0, 2, sizeof(struct stat)},
    {"getrusage", 0, 2, sizeof(rusage)},
    {"times", 0, 1, sizeof(tms)},
    {"nanosleep", 0, 1, sizeof(timespec)},
    {"clock_getres", 0, 2, sizeof(timespec)},
    {"clock_gettime", 0, 2, sizeof(timespec)},
};
constinit std::array<Function, std::size(inquiries)> realInquiries;

template <std::size_t Index> Word hookInquiry(Word a, Word b, Word c, Word d, Word e, Word f) {
  constexpr Inquiry rule = inquiries[Index];
  const Function &real = realInquiries[Index];
  if (!Guard::hasPages())
    return real(a, b, c, d, e, f);
  const auto pathAt = [](bool isPath, Word start) {
    const auto *text = reinterpret_cast<const char *>(start);
    return isPath && !Inside::isActive() &&
                   Guard::reaches(saturated(start, PATH_MAX), Protection::Open)
               ? Range::of(text, std::strlen(text) + 1)
               : Range();
  };
  const Loan first(pathAt(rule.paths > 0, a), false, real.address);
  const Loan second(pathAt(rule.paths > 1, b), false, real.address);
  const Range bytes = saturated(rule.parameters == 1 ? a : b, rule.recordBytes);
  const Loan record(Guard::reaches(bytes, Protection::Open) ? bytes : Range(), true, real.address);
  return real(a, b, c, d, e, f);
}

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
  [&]<std::size_t... Index>(std::index_sequence<Index...>) {
    (all.push_back(realTransfers[Index].to(transfers[Index].name, hookTransfer<Index>)), ...);
  }(std::make_index_sequence<std::size(transfers)>());
  [&]<std::size_t... Index>(std::index_sequence<Index...>) {
    (all.push_back(realInquiries[Index].to(inquiries[Index].name, hookInquiry<Index>)), ...);
  }(std::make_index_sequence<std::size(inquiries)>());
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
