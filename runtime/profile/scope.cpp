#include "runtime/profile/scope.h"

#include "runtime/profile/profiler_range.h"

namespace gpuc::runtime {

BorrowedScopes::BorrowedScopes(const Scope *scope) {
  if (scope && scope != own && ProfilerRange::isToolAttached())
    push(scope);
}

BorrowedScopes::~BorrowedScopes() {
  for (; pushed != 0; --pushed)
    ProfilerRange::pop();
}

void BorrowedScopes::push(const Scope *scope) {
  if (scope->outer)
    push(scope->outer.get());
  ProfilerRange::push(scope->name.c_str());
  ++pushed;
}

} // namespace gpuc::runtime
