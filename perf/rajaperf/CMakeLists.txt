# Only the files in gpuc/ are compiled by gpuc, so the rest survives a change to the compiler.
set(GPUC_PERF_MARCH x86-64-v3 CACHE STRING "The -march of gpuc's kernels and of OpenMP's loops")

add_library(rajaperf_harness STATIC arrays.cpp catalogue.cpp results.cpp baselines/host.cpp
                                    ../timing.cpp)
set(baselines $<TARGET_FILE:rajaperf_harness>)
set(libraries -pthread)

if(has_openmp)
  add_library(rajaperf_openmp STATIC baselines/host.cpp)
  target_compile_options(rajaperf_openmp PRIVATE -O3 -fopenmp -march=${GPUC_PERF_MARCH})
  list(PREPEND baselines $<TARGET_FILE:rajaperf_openmp>)
  list(APPEND libraries ${libomp} "-Wl,-rpath,$ORIGIN")
endif()

if(has_cuda)
  foreach(name IN ITEMS ../awake baselines/plain baselines/tuned)
    perf_add_cuda_object(object ${name}.cu)
    list(PREPEND baselines ${object})
  endforeach()
  list(APPEND libraries ${cuda_libraries})
endif()

set(kernel_sources gpuc/paper.cpp gpuc/loops.cpp gpuc/nests.cpp)
set_source_files_properties(
  ${kernel_sources} PROPERTIES GPUC_FLAGS "-O3;-march=${GPUC_PERF_MARCH};${perf_archs}")
gpuc_add_program(
  rajaperf
  SOURCES main.cpp gpuc/side.cpp ${kernel_sources}
  OUTPUT ${bin_dir}/rajaperf
  FLAGS -DPERF_HAS_CUDA=${has_cuda} -DPERF_HAS_OPENMP=${has_openmp}
  LINK ${baselines} ${libraries} -s)
add_custom_command(OUTPUT ${bin_dir}/rajaperf APPEND DEPENDS ${baselines})
