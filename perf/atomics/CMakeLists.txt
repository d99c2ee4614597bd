# The harness of ../rajaperf, with other problems.
add_library(atomics_reference STATIC reference.cpp)
perf_add_cuda_library(cuda_atomics atomics.cu)
perf_add_benchmark(
  atomics
  SOURCES ../rajaperf/main.cpp gpuc.cpp
  CUDA cuda_atomics perf_awake
  LIBRARIES atomics_reference rajaperf_harness)
