// What `resident` needs to know of a program, and C++ cannot say. The front end knows both
// functions by name, and writes their bodies.
#pragma once

#include <gpuc/error.hpp>

namespace gpuc::detail {

/// Calls `visit(part)` with each base and member of `object` that is or holds a container, private
/// or not, and `visit(pointer, count)` with each member that `buffer_traits` lists.
template <class Object, class Visit>
void for_each_member([[maybe_unused]] Object &object, [[maybe_unused]] Visit &visit) {
#ifdef __GPUC__
  throw_error("gpuc::resident: the compiler has not listed the members of this object");
#endif
}

/// Whether this source file may catch the error of a launch within the scope of a `resident`. Such
/// a launch must throw its own.
static inline bool catches_within_resident() { return false; }

} // namespace gpuc::detail
