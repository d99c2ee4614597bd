// What a launch would cost on the host and on the device. All times are estimates from sizes and
// from where the data is, so they are the same in each run.
#pragma once

#include "runtime/launch/judge.h"

namespace gpuc::runtime {

/// All are seconds.
struct Prospect {
  /// The device is so much faster, once the data is there.
  double gain = 0;
  /// These are the prices of the copies for a launch on either side.
  double toDevice = 0;
  double toHost = 0;
  /// A launch on the host loses its gain on these, which are told apart by where they start.
  struct Share {
    std::uintptr_t data;
    double loss;
  };
  std::vector<Share> shares;
};

/// Returns a `Prospect::gain`. The launch's call has further ones, with `laterWork` instructions.
double gainOf(const Request &request, const Judgement &judgement, double laterWork);

/// Adds the copies that one set needs. Pages that nothing has touched need none, but to find them
/// takes system calls, so only moves of `fewestSearched` bytes or more are searched. Returns the
/// time that the host would spend on touching them.
double addCopies(const Need &need, const Copies &copies, std::size_t fewestSearched,
                 Prospect &prospect);

/// Throws a `gpuc::error` if the launch's visit to its rows costs more than the kernel can save.
void checkRowsPay(const Request &request, const Operands &operands, const Judgement &judgement);

/// Returns true if one core runs the launch in less time than its stages take.
bool isSlight(const Request &request, const Judgement &judgement);

} // namespace gpuc::runtime
