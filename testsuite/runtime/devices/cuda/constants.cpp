// The numbers and layouts that the runtime copies from CUDA are those of its header.
//
// REQUIRES: cuda-header
// RUN: %gpuc -fsyntax-only -I%src -isystem %cuda-include %s
#if __has_include(<cuda.h>)
#include "runtime/devices/cuda/cuda_abi.h"
#include "runtime/devices/gpu/common_abi.h"

#include <cstddef>
#include <cuda.h>

namespace gpuc::runtime {

template <auto Ours, auto Theirs>
constexpr bool same = static_cast<long>(Ours) == static_cast<long>(Theirs);

static_assert(same<vendor::Success, CUDA_SUCCESS>);
static_assert(same<vendor::OutOfMemory, CUDA_ERROR_OUT_OF_MEMORY>);
static_assert(same<vendor::ShutDown, CUDA_ERROR_DEINITIALIZED>);
static_assert(same<vendor::NoDevice, CUDA_ERROR_NO_DEVICE>);
static_assert(same<vendor::NotReady, CUDA_ERROR_NOT_READY>);
static_assert(same<vendor::nonBlockingStream, CU_STREAM_NON_BLOCKING>);
static_assert(same<vendor::portableHostMemory, CU_MEMHOSTALLOC_PORTABLE>);
static_assert(same<vendor::mappedHostMemory, CU_MEMHOSTALLOC_DEVICEMAP>);
static_assert(same<vendor::untimedEvent, CU_EVENT_DISABLE_TIMING>);
static_assert(same<vendor::stackLimit, CU_LIMIT_STACK_SIZE>);

static_assert(same<cuda::stubLibraryStatus, CUDA_ERROR_STUB_LIBRARY>);
static_assert(same<cuda::destroyedContextStatus, CUDA_ERROR_CONTEXT_IS_DESTROYED>);
static_assert(same<cuda::localBytesAttribute, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES>);
static_assert(same<cuda::scratchBytesAttribute, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES>);
static_assert(same<cuda::memoryTypeAttribute, CU_POINTER_ATTRIBUTE_MEMORY_TYPE>);
static_assert(same<cuda::hostMemoryType, CU_MEMORYTYPE_HOST>);
static_assert(same<cuda::errorLogOption, CU_JIT_ERROR_LOG_BUFFER>);
static_assert(same<cuda::errorLogBytesOption, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES>);
static_assert(same<cuda::MaxBlocksX, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X>);
static_assert(same<cuda::MaxBlocksY, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y>);
static_assert(same<cuda::MaxBlocksZ, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z>);
static_assert(same<cuda::Multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT>);
static_assert(same<cuda::MajorVersion, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR>);
static_assert(same<cuda::MinorVersion, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR>);
static_assert(same<cuda::MemoryKilohertz, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE>);
static_assert(same<cuda::MemoryBusBits, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH>);
static_assert(same<cuda::MaxScratchBytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN>);

using cuda::EarlyStart, cuda::LaunchSettings;
static_assert(same<EarlyStart{}.attribute, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION>);
static_assert(sizeof(EarlyStart) == sizeof(CUlaunchAttribute));
static_assert(offsetof(EarlyStart, value) == offsetof(CUlaunchAttribute, value));
static_assert(sizeof(LaunchSettings) == sizeof(CUlaunchConfig));
static_assert(offsetof(LaunchSettings, threads) == offsetof(CUlaunchConfig, blockDimX));
static_assert(offsetof(LaunchSettings, scratchBytes) == offsetof(CUlaunchConfig, sharedMemBytes));
static_assert(offsetof(LaunchSettings, stream) == offsetof(CUlaunchConfig, hStream));
static_assert(offsetof(LaunchSettings, attributes) == offsetof(CUlaunchConfig, attrs));
static_assert(offsetof(LaunchSettings, attributeCount) == offsetof(CUlaunchConfig, numAttrs));

} // namespace gpuc::runtime
#endif
