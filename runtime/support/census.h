// What the other threads of the process may do to its data. A thread that nobody has introduced
// counts as foreign.
#pragma once

#include "runtime/support/ranges.h"

namespace gpuc::runtime::census {

enum class Kind : std::uint8_t {
  /// It belongs to the runtime, a driver or MPI, and uses no data behind their backs.
  Service,
  /// It runs the program's code only while the thread that has started the work waits for it.
  OpenMp,
  /// It is running marked code, or a library whose effects are known, and has no foreign frame.
  Marked,
  Foreign,
};

/// The calling thread is of this kind until it ends.
void introduce(Kind kind);
/// The calling thread is about to run foreign code.
void noteForeignCode();

/// A thread has been started; or else one may have been.
void noteNewThread();
void suspectNewThreads();

/// While this lives, the threads that start without an introduction are a library's services.
class ServiceStart {
public:
  ServiceStart();
  ~ServiceStart();
  ServiceStart(const ServiceStart &) = delete;
  ServiceStart &operator=(const ServiceStart &) = delete;

private:
  std::vector<int> before;
};

/// Returns true if at most one thread can use the program's data.
bool isAlone();
/// Returns true if a thread other than the caller is foreign.
bool hasForeignThread();
/// Returns true if `range` overlaps the stack of a thread that has been introduced.
bool isOnStack(Range range);

/// Returns the calling thread's stack, or an empty range if that is unknown.
Range ownStack();

} // namespace gpuc::runtime::census
