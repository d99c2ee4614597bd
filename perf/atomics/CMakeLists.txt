# The harness of ../rajaperf, with other problems.
add_library(atomics_reference STATIC reference.cpp)
set(baselines $<TARGET_FILE:atomics_reference> $<TARGET_FILE:rajaperf_harness>)
if(has_cuda)
  perf_add_cuda_object(cuda atomics.cu)
  perf_add_cuda_object(awake ../awake.cu)
  list(PREPEND baselines ${cuda} ${awake})
endif()

gpuc_add_program(
  atomics
  SOURCES ../rajaperf/main.cpp gpuc.cpp
  OUTPUT ${bin_dir}/atomics
  FLAGS ${perf_archs} -DPERF_HAS_CUDA=${has_cuda} -DPERF_HAS_OPENMP=false
  LINK ${baselines} ${cuda_libraries} -pthread -s)
add_custom_command(OUTPUT ${bin_dir}/atomics APPEND DEPENDS ${baselines})
