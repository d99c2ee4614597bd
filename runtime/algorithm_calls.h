// Names the launches of `gpuc::sort` and its kin by the program's call, and not by gpuc's headers.
#pragma once

#include "runtime/process.h"

namespace gpuc::runtime {

void beginAlgorithm(const char *name, const char *file, int line);
void endAlgorithm();

/// Outside such a call, these two give the kernel's own name, and the kernel itself.
std::string nameOfLaunch(const abi::KernelRecord &kernel);
const Kernel &kernelOfLaunch(HostThread &thread, const HostThread::Binding &binding,
                             std::size_t number);

} // namespace gpuc::runtime
