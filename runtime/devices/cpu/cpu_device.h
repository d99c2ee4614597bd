// `cpu` and `cpu-isolated`, which run the same code. The second has memory of its own.
#pragma once

#include "runtime/devices/device.h"

namespace gpuc::runtime {

/// Only `cpu-isolated` has numbers other than 0.
std::unique_ptr<Device> makeCpuDevice(bool isolated, int number = 0);

/// Runs a launch of a CPU's program on the calling thread, without a device, if it is offered, is
/// very short and cannot fail. Returns whether it has.
bool runIfTiny(const Launch &launch);

/// Comes when work leaves the CPU. Its idle threads would otherwise slow the move down, since each
/// core that spins must be interrupted whenever a page's protection changes.
void restCpuThreads();

} // namespace gpuc::runtime
