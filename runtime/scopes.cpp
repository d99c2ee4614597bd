#include "runtime/scopes.h"

#include "runtime/process.h"
#include "runtime/profile/profiler_range.h"

namespace gpuc::runtime {
namespace {

/// A profiler knows only the range in which a kernel starts. The report asks each held launch for
/// its scope, and so leaves fusion as it is.
void startHeldForProfiler(ThreadMemory &memory) {
  if (!ProfilerRange::isToolAttached())
    return;
  memory.runHeld();
  memory.streams.forEach(&Stream::startHeld);
}

void change(Streams &streams, std::shared_ptr<const Scope> scope) {
  BorrowedScopes::own = scope.get();
  streams.setScope(std::move(scope));
}

} // namespace

void enterScope(const char *name, std::size_t length) {
  Profile *profile = Process::get().profileOrNull();
  if (!profile && !ProfilerRange::isToolAttached())
    return;
  ThreadMemory &memory = Process::thread().memory;
  // The name may lie on a guarded page.
  if (Guard::reaches(Range::of(name, length), Protection::Closed))
    memory.lend(Range::of(name, length), false);
  Scope scope{std::string(name, length), memory.streams.scope()};
  if (profile) {
    scope.row = &profile->scope(scope.outer ? scope.outer->row : nullptr, scope.name);
    scope.start = profile->now();
  }
  startHeldForProfiler(memory);
  ProfilerRange::push(scope.name.c_str());
  change(memory.streams, std::make_shared<const Scope>(std::move(scope)));
}

void leaveScope() {
  if (!BorrowedScopes::own)
    return;
  ThreadMemory &memory = Process::thread().memory;
  const std::shared_ptr<const Scope> scope = memory.streams.scope();
  startHeldForProfiler(memory);
  ProfilerRange::pop();
  // The child of a `fork` has no profile.
  if (Profile *profile = Process::get().profileOrNull())
    profile->endScope(*scope->row, memory.number, scope->start);
  change(memory.streams, scope->outer);
}

} // namespace gpuc::runtime
