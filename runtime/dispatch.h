// Takes a launch to the calling thread's card, and throws failures in the order of their launches.
#pragma once

#include "abi/kernel_abi.h"

#include <gpuc/space.hpp>

namespace gpuc::runtime {

void dispatch(const abi::KernelRecord &kernel, const void *closure, const range *axes, void *result,
              bool defers);
[[noreturn]] void refuse(const abi::KernelRecord &kernel, const char *cause);
void endChain();
void synchronize();

} // namespace gpuc::runtime
