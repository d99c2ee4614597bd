// What marked code calls when one of its tests fails (abi/boundary.h).
#include "runtime/host/boundary.h"
#include "runtime/host/control.h"
#include "runtime/host/hooks.h"
#include "runtime/host/libraries.h"
#include "runtime/host/reach.h"
#include "runtime/support/census.h"
#include "runtime/support/inside.h"
#include "runtime/support/keeping_errno.h"
#include "runtime/support/marks.h"

#include <unwind.h>

/// This is null in a plug-in whose executable does not export it.
[[gnu::weak, gnu::visibility("default")]] int programMain() asm("main");

namespace gpuc::runtime::host {
namespace {

using Kind = abi::CallSite::Kind;
using Word = std::uintptr_t;

/// One call of the gate, as its first instructions have stored it.
struct Passage {
  std::array<Word, 5> words;
  const abi::CallSite *site;
  std::array<Word, 3> otherRegisters;
  const void *returnAddress;

  [[nodiscard]] Word slot() const { return reinterpret_cast<Word>(&returnAddress); }
  [[nodiscard]] void *pointer(std::size_t k) const { return reinterpret_cast<void *>(words[k]); }
  [[nodiscard]] char *at(std::int32_t distance) const {
    return const_cast<char *>(reinterpret_cast<const char *>(site)) + distance;
  }
  /// The marked code reads the flag without ordering, and nothing else depends on it.
  [[nodiscard]] std::atomic_ref<char> flag() const { return std::atomic_ref(*at(site->flag)); }
};

const void *calleeOf(const Passage &passage) {
  const Inside inside;
  const KeepingErrno kept;
  return followStub(passage.at(passage.site->callee), isHook);
}

bool isOfSeenLibrary(const void *callee) {
  return areReleasesSeen.load(std::memory_order_relaxed) &&
         standardCode.contains(reinterpret_cast<Word>(callee));
}

/// Returns true if the guard and the hooks are enough for that code.
bool isTrusted(const void *callee) {
  return isOfSeenLibrary(callee) || isMarked(callee) || isHook(callee);
}

/// Returns true if the direct call needs the gate. If not, it never comes here again.
bool isUnhooked(const Passage &passage) {
  if (passage.flag().load(std::memory_order_relaxed) == IsForeign)
    return true;
  const void *callee = calleeOf(passage);
  const bool passes = passage.site->kind == Kind::Call ? isTrusted(callee) : isHook(callee);
  passage.flag().store(passes ? Passes : IsForeign, std::memory_order_relaxed);
  return !passes;
}

/// Following a stub is slow, and serves only the report.
const void *reportedCallee(const Passage &passage) {
  if (passage.site->kind == Kind::IndirectCall)
    return passage.pointer(0);
  return Trigger::isReported && (Guard::hasPages() || isStaying()) ? calleeOf(passage) : nullptr;
}

void beforeForeignCall(const Passage &passage) {
  const void *callee = reportedCallee(passage);
  beforeForeignCode({callee ? "a call of" : "a system call", callee});
  if (passage.site->pointers == 0 || !Guard::hasPages())
    return;
  RangeSet reach;
  perform({"a call of", callee}, [&](ThreadMemory &memory) {
    for (unsigned k = 0; k < passage.site->pointers; ++k)
      addReach(memory, passage.words[k + 1], passage.site->bytes[k], reach);
  });
  if (!reach.empty())
    lendForCall(reach.within(allMemory), passage.slot(), callee);
}

void beforeSystemCall(const Passage &passage) {
  const auto &[start, size, count, fourth, fifth] = passage.words;
  const Range buffer = saturated(start, size * count);
  const bool writes = passage.site->kind == Kind::SystemWrite;
  if (Guard::reaches(buffer, writes ? Protection::ReadOnly : Protection::Closed))
    perform({"a call of", reportedCallee(passage)},
            [&](ThreadMemory &memory) { memory.lend(buffer, writes); });
}

void beforeUnseenRelease(const Passage &passage) {
  if (!Guard::hasPages() || !passage.pointer(0))
    return;
  const bool isOfMalloc = passage.site->kind == Kind::Free;
  const std::optional<Range> block = !isOfMalloc && passage.words[1] != 0
                                         ? Range::of(passage.pointer(0), passage.words[1])
                                         : blockAt(passage.pointer(0), isOfMalloc);
  if (block)
    beforeRelease(*block);
  else
    beforeForeignCode({"a release of unknown size, by", reportedCallee(passage)});
}

/// Returns the function that a `std::thread` runs, which is its state's third virtual one.
const void *routineOf(const void *owner) {
  return (**static_cast<void *const *const *const *>(owner))[2];
}

/// Returns true if the frames from `main` to the gate's caller are all marked. The thread then
/// meets the gate before it runs foreign code again.
bool isCalledFromMain() {
  struct Walk {
    bool hasLeftRuntime = false;
    bool hasReachedMain = false;
  } walk;
  _Unwind_Backtrace(
      [](_Unwind_Context *frame, void *context) {
        auto &[hasLeftRuntime, hasReachedMain] = *static_cast<Walk *>(context);
        if (!isMarked(reinterpret_cast<const void *>(_Unwind_GetIP(frame) - 1)))
          return hasLeftRuntime ? _URC_END_OF_STACK : _URC_NO_REASON;
        hasLeftRuntime = true;
        hasReachedMain = _Unwind_GetRegionStart(frame) == reinterpret_cast<Word>(&programMain);
        return hasReachedMain ? _URC_END_OF_STACK : _URC_NO_REASON;
      },
      &walk);
  return walk.hasReachedMain;
}

void beforeThread(const Passage &passage) {
  const void *routine =
      passage.site->kind == Kind::StartThread ? passage.pointer(0) : routineOf(passage.pointer(0));
  startsMarkedThread = isMarked(routine) && areReleasesSeen;
  if (!startsMarkedThread)
    return beforeForeignCode({"the start of a thread that gpuc has not compiled"});
  const Inside inside;
  if (isCalledFromMain())
    census::introduce(census::Kind::Marked);
}

void pass(const Passage &passage) {
  switch (passage.site->kind) {
  case Kind::RetainingCall:
    if (isUnhooked(passage))
      giveUpGuard("the program makes a call that goes on using memory after its return");
    [[fallthrough]];
  case Kind::Call:
    return isUnhooked(passage) ? beforeForeignCall(passage) : void();
  case Kind::HookedCall:
    return areReleasesSeen ? passage.flag().store(Passes, std::memory_order_relaxed)
                           : beforeForeignCall(passage);
  case Kind::IndirectCall:
    return beforeForeignCall(passage);
  case Kind::Return:
    return beforeReturn(passage.words[0], passage.pointer(1), passage.returnAddress);
  case Kind::Exit:
    return beforeExit();
  case Kind::Synchronise:
    return beforeSynchronising();
  case Kind::Clock:
    if (ownMemory && !isInHandler && !ownMemory->streams.areIdle())
      perform({"a clock"},
              [](ThreadMemory &memory) { memory.streams.forEach(&Stream::waitQuietly); });
    return;
  case Kind::SystemRead:
  case Kind::SystemWrite:
    return isUnhooked(passage) ? beforeSystemCall(passage) : void();
  case Kind::Free:
  case Kind::Delete:
    return areReleasesSeen ? passage.flag().store(Passes, std::memory_order_relaxed)
                           : beforeUnseenRelease(passage);
  case Kind::Callback:
    // Without the hooks, only the list of threads tells of OpenMP's.
    if (!areReleasesSeen)
      census::suspectNewThreads();
    return isTrusted(passage.pointer(0))
               ? void()
               : beforeForeignCode({"a library's call of", passage.pointer(0)});
  case Kind::StartThread:
  case Kind::StartStdThread:
    return beforeThread(passage);
  }
}

[[gnu::noinline]] void enter(const Passage &passage) {
  if (passage.site->kind == Kind::IndirectCall && isTrusted(passage.pointer(0)))
    return;
  if (Inside::isActive())
    return;
  if (passage.site->kind != Kind::Return && passage.site->kind != Kind::Synchronise)
    noteDepth(passage.slot());
  pass(passage);
}

} // namespace

[[gnu::used]] void enterGate(const void *stored) noexcept asm("gpuc_enter_gate");
void enterGate(const void *stored) noexcept {
  // Streams and locales make many virtual calls into the library, so those come first.
  const auto &passage = *static_cast<const Passage *>(stored);
  if (passage.site->kind != Kind::IndirectCall || !isOfSeenLibrary(passage.pointer(0)))
    enter(passage);
}

asm(R"(
  .pushsection .text
  .globl gpuc_gate
  .hidden gpuc_gate
  .type gpuc_gate, @function
gpuc_gate:
  .cfi_startproc
  endbr64
  .irp register, rax, rax, r10, rdi, r9, r8, rcx, rdx, rsi
  push %\register
  .cfi_adjust_cfa_offset 8
  .endr
  mov %rsp, %rdi
  call gpuc_enter_gate
  .irp register, rsi, rdx, rcx, r8, r9, rdi, r10, rax, rax
  pop %\register
  .cfi_adjust_cfa_offset -8
  .endr
  ret
  .cfi_endproc
  .size gpuc_gate, . - gpuc_gate
  .popsection
)");

} // namespace gpuc::runtime::host
