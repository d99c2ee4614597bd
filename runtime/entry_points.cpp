// The functions that compiled programs call, which are the runtime's only visible symbols. Each
// hands its call to the one copy of the runtime that serves the process.
#include "runtime/election.h"
#include "runtime/process.h"
#include "runtime/streams/outcome.h"
#include "runtime/support/keeping_errno.h"

#include <cerrno>
#include <utility>

using gpuc::abi::BundleRecord;
using gpuc::detail::host_access;
using gpuc::runtime::KeepingErrno;
using gpuc::runtime::shared;

namespace {

/// Calls the process's runtime, and leaves the program's `errno` as it was.
struct Runtime {
  const gpuc::runtime::Functions *operator->() const { return &shared(); }

  KeepingErrno kept;
};

/// This serves a caller that cannot unwind, where to go on would give a wrong answer.
template <class Call> void orTerminate(Call call) noexcept {
  const KeepingErrno kept;
  try {
    call();
  } catch (const std::exception &) {
    gpuc::runtime::endWithError();
  }
}

/// A failed copy waits here for `__gpuc_throw_loss`. It cannot wait in the thread's `Failures`,
/// which may belong to the runtime of another release.
thread_local std::exception_ptr *loss = nullptr;

template <class Call> int orKeepLoss(Call call) noexcept {
  const KeepingErrno kept;
  try {
    call();
  } catch (const std::exception &) {
    loss = new (std::nothrow) std::exception_ptr(std::current_exception());
    return 0;
  }
  return 1;
}

constexpr const char *tooNew = "this code is newer than the process's runtime; link the executable "
                               "and the libraries that have kernels again, with today's gpuc";

/// The process's runtime may be that of a release which knows no guard.
bool hasGuard() { return shared().bytes > offsetof(gpuc::runtime::Functions, launchStaying); }

/// An older one also refuses the kernels that would need the table.
bool knowsAllocations() {
  return shared().bytes > offsetof(gpuc::runtime::Functions, recordAllocations);
}

/// Under an older one, the standard algorithms run serially.
bool takesOffers() { return shared().bytes > offsetof(gpuc::runtime::Functions, offer); }

/// Under an older one, launches count under no scope.
bool knowsScopes() { return shared().bytes > offsetof(gpuc::runtime::Functions, enterScope); }

const gpuc::runtime::Functions &withNativeMemory() {
  if (shared().bytes <= offsetof(gpuc::runtime::Functions, adopt))
    throw gpuc::error(tooNew);
  return shared();
}

/// Under an older one, OpenMP's loops stay on the host.
bool takesLoops() { return shared().bytes > offsetof(gpuc::runtime::Functions, beginLoop); }

/// Under an older one, no kernel is replayed, and those of an algorithm have their own names.
bool knowsReplays() { return shared().bytes > offsetof(gpuc::runtime::Functions, addReplay); }

void launchStaying(void *kernel, const void *closure, const gpuc::range *axes, void *result,
                   bool isInZone, const void *const *returnSlot) {
  if (!hasGuard())
    shared().refuse(kernel, tooNew);
  Runtime()->launchStaying(kernel, closure, axes, result, isInZone, returnSlot);
}

/// It must be written in the entry point itself, where it makes that keep a frame.
#define GPUC_RETURN_SLOT (static_cast<const void *const *>(__builtin_frame_address(0)) + 1)

} // namespace

#pragma GCC visibility push(default)
extern "C" {

void __gpuc_register(BundleRecord *bundle) { Runtime()->add(bundle); }
void __gpuc_unregister(BundleRecord *bundle) { Runtime()->remove(bundle); }

void __gpuc_launch(void *kernel, const void *closure, const gpuc::range *axes, void *result) {
  Runtime()->launch(kernel, closure, axes, result);
}

void __gpuc_refuse(void *kernel, const char *cause) {
  shared().refuse(kernel, cause);
  __builtin_unreachable();
}

void __gpuc_launch_deferred(void *kernel, const void *closure, const gpuc::range *axes,
                            void *result) {
  Runtime()->launchDeferred(kernel, closure, axes, result);
}

void __gpuc_launch_staying(void *kernel, const void *closure, const gpuc::range *axes,
                           void *result) {
  launchStaying(kernel, closure, axes, result, false, GPUC_RETURN_SLOT);
}

void __gpuc_launch_in_zone(void *kernel, const void *closure, const gpuc::range *axes,
                           void *result) {
  launchStaying(kernel, closure, axes, result, true, GPUC_RETURN_SLOT);
}

void __gpuc_release_staying(void *claim) {
  hasGuard() ? Runtime()->releaseStaying(claim, GPUC_RETURN_SLOT) : Runtime()->release(claim);
}

void __gpuc_settle() noexcept {
  orTerminate([slot = GPUC_RETURN_SLOT] { hasGuard() ? shared().settle(slot) : shared().flush(); });
}

void __gpuc_forget_block(void *block, int isOfNew) noexcept {
  orTerminate([&] { shared().forgetBlock(block, isOfNew); });
}

gpuc::abi::DeferredWindow *__gpuc_deferred_window() noexcept { return shared().deferredWindow(); }

void __gpuc_touch(const void *begin, std::size_t bytes, int writes) noexcept {
  orTerminate([&] { shared().touch(begin, bytes, writes); });
}

void __gpuc_flush() noexcept {
  orTerminate([] { shared().flush(); });
}

void __gpuc_begin_chain() noexcept { shared().beginChain(); }
void __gpuc_end_chain() { Runtime()->endChain(); }

void __gpuc_forget(const void *begin, std::size_t bytes) noexcept {
  orTerminate([&] { shared().forget(begin, bytes); });
}

void __gpuc_record_allocations() noexcept {
  if (knowsAllocations())
    Runtime()->recordAllocations();
}

void __gpuc_add_local(const void *start, std::size_t bytes,
                      const void *const *returnSlot) noexcept {
  if (knowsAllocations())
    shared().addLocal(start, bytes, returnSlot);
}

void __gpuc_remove_locals(const void *const *returnSlot) noexcept {
  if (knowsAllocations())
    shared().removeLocals(returnSlot);
}

void __gpuc_wait() noexcept {
  orTerminate([] { shared().wait(); });
}

void __gpuc_touch_or_throw(const void *begin, std::size_t bytes, int writes) {
  Runtime()->touch(begin, bytes, writes);
}

void __gpuc_flush_or_throw() { Runtime()->flush(); }

int __gpuc_try_touch(const void *begin, std::size_t bytes, int writes) noexcept {
  return orKeepLoss([&] { shared().touch(begin, bytes, writes); });
}

int __gpuc_try_flush() noexcept {
  return orKeepLoss([] { shared().flush(); });
}

void __gpuc_throw_loss() {
  const std::unique_ptr<std::exception_ptr> kept(std::exchange(loss, nullptr));
  // The failure of a kernel comes first.
  shared().endChain();
  if (!kept)
    throw std::bad_alloc();
  std::rethrow_exception(*kept);
}

void __gpuc_end_with_loss() noexcept {
  orTerminate(__gpuc_throw_loss);
  __builtin_unreachable();
}

void *__gpuc_keep(const void *begin, std::size_t bytes, bool readOnly) {
  return Runtime()->keep(begin, bytes, readOnly);
}

void __gpuc_release(void *claim) { Runtime()->release(claim); }

void *__gpuc_claim(const void *begin, std::size_t bytes, bool readOnly,
                   gpuc::detail::claim_kind kind) {
  return Runtime()->claim(begin, bytes, readOnly, kind);
}

void __gpuc_discard(void *claim) noexcept {
  orTerminate([&] { shared().discard(claim); });
}

void *__gpuc_open(const void *begin, std::size_t bytes, host_access access) {
  return Runtime()->open(begin, bytes, access);
}

void __gpuc_close(void *accessor) { Runtime()->close(accessor); }

void *__gpuc_open_native(const void *begin, std::size_t bytes, host_access access,
                         gpuc::detail::native_place *place) {
  return Runtime()->openNative(begin, bytes, access, place);
}

void __gpuc_close_native(void *accessor) { Runtime()->closeNative(accessor); }

// Stored objects that were compiled with -fgpuc-check call these two.
void __gpuc_check_host(const void *, std::size_t, int, const char *) {}
const char **__gpuc_call_site() { return gpuc::runtime::ownFunctions.callSite(); }

void __gpuc_submit() {
  // An older runtime holds nothing back.
  if (shared().bytes > offsetof(gpuc::runtime::Functions, submit))
    Runtime()->submit();
}

void __gpuc_enter_scope(const char *name, std::size_t length) noexcept {
  if (knowsScopes())
    orTerminate([&] { shared().enterScope(name, length); });
}

void __gpuc_leave_scope() noexcept {
  if (knowsScopes())
    orTerminate([] { shared().leaveScope(); });
}

void *__gpuc_adopt(const void *begin, std::size_t bytes) {
  const KeepingErrno kept;
  return withNativeMemory().adopt(begin, bytes);
}

void __gpuc_wait_for_device() {
  const KeepingErrno kept;
  withNativeMemory().waitForDevice();
}

void __gpuc_add_replay(const gpuc::abi::Replay *replay) noexcept {
  if (knowsReplays())
    orTerminate([&] { shared().addReplay(replay); });
}

gpuc::detail::replay_state *__gpuc_replay() noexcept {
  return knowsReplays() ? shared().replay() : nullptr;
}

void *__gpuc_replay_memory(std::size_t bytes, std::size_t alignment) noexcept {
  return shared().replayMemory(bytes, alignment);
}

void __gpuc_begin_algorithm(const char *name, const char *file, int line) noexcept {
  if (knowsReplays())
    shared().beginAlgorithm(name, file, line);
}

void __gpuc_end_algorithm() noexcept {
  if (knowsReplays())
    shared().endAlgorithm();
}

/// A replay runs one team at a time, so none waits for another.
int __gpuc_lane_sees_failure() noexcept { return 0; }

void __gpuc_offer(gpuc::detail::offer *made) noexcept {
  if (takesOffers())
    shared().offer(made);
  else if (made)
    made->state = gpuc::detail::offer::declined;
}

void __gpuc_expect_rounds(std::uint64_t rounds) noexcept {
  if (shared().bytes > offsetof(gpuc::runtime::Functions, expectRounds))
    shared().expectRounds(rounds);
}

void __gpuc_share(gpuc::detail::share_history *history, std::int64_t items, std::int64_t parts,
                  void *context, void (*work)(void *, std::int64_t, std::int64_t)) noexcept {
  takesOffers() ? shared().share(history, items, parts, context, work) : work(context, 0, parts);
}

bool __gpuc_begin_loop(const char *file, int line, int terms, const char *refusal) noexcept {
  if (takesLoops())
    shared().beginLoop(file, line, terms, refusal);
  return takesLoops();
}

bool __gpuc_end_loop() noexcept { return takesLoops() && shared().endLoop(); }

void __gpuc_synchronize() { Runtime()->synchronize(); }
const char *__gpuc_device_name() { return Runtime()->deviceName(); }
int __gpuc_device_count() { return Runtime()->deviceCount(); }
int __gpuc_current_device() { return Runtime()->currentDevice(); }
void __gpuc_set_device(int number) { Runtime()->setDevice(number); }
}
#pragma GCC visibility pop

/// Runs after the destructors of globals, whose copies belong in the report.
[[gnu::destructor(101)]] static void finish() { gpuc::runtime::Process::finish(); }
