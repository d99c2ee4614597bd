// A card lowers its clocks while the host prepares a problem, and takes longer to raise them than
// a few short batches last. This keeps each of its multiprocessors busy in between.
#pragma once

#include <functional>
#include <string>

namespace perf {

/// Starts that, until the process ends, on the card with this number, which becomes the calling
/// thread's.
void keepCardAwake(int device);

std::string modelOfCard(int device);

/// Leaves the card to `timing`, once its clock is near the highest, or after a while if it does not
/// get there. It returns the lower of the clock's rates before and after, in MHz.
int withCardAlone(const std::function<void()> &timing);

} // namespace perf
