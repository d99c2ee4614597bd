// The numbers that CUDA's and HIP's headers have in common. A test compares them with `cuda.h`.
#pragma once

namespace gpuc::runtime::vendor {

enum Status : int { Success = 0, OutOfMemory = 2, ShutDown = 4, NoDevice = 100, NotReady = 600 };

/// The stream neither waits for the program's own default stream nor holds it up.
inline constexpr unsigned nonBlockingStream = 1;
inline constexpr unsigned portableHostMemory = 1, mappedHostMemory = 2;
inline constexpr unsigned untimedEvent = 2;
inline constexpr int stackLimit = 0;

} // namespace gpuc::runtime::vendor
