# Only the files in gpuc/ are compiled by gpuc, so the rest survives a change to the compiler.
set(GPUC_PERF_MARCH x86-64-v3 CACHE STRING "The -march of gpuc's kernels and of OpenMP's loops")

add_library(rajaperf_harness STATIC arrays.cpp results.cpp ../timing.cpp)
add_library(rajaperf_reference STATIC catalogue.cpp baselines/host.cpp)
set(baselines $<TARGET_FILE:rajaperf_reference> $<TARGET_FILE:rajaperf_harness>)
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

set(kernel_sources gpuc/paper.cpp gpuc/loops.cpp gpuc/nests.cpp gpuc/teams.cpp)
set_source_files_properties(
  ${kernel_sources} PROPERTIES GPUC_FLAGS "-O3;-march=${GPUC_PERF_MARCH};${perf_archs}")
gpuc_add_program(
  rajaperf
  SOURCES main.cpp gpuc/all.cpp ${kernel_sources}
  OUTPUT ${bin_dir}/rajaperf
  FLAGS -DPERF_HAS_CUDA=${has_cuda} -DPERF_HAS_OPENMP=${has_openmp}
  LINK ${baselines} ${libraries} -s)
add_custom_command(OUTPUT ${bin_dir}/rajaperf APPEND DEPENDS ${baselines})

# The machine that runs the benchmarks need not have a compiler, so registers are counted here.
set(counted_archs)
if(EXISTS ${GPUC_CUDA_PATH}/bin/ptxas)
  list(APPEND counted_archs sm_90)
endif()
if(EXISTS ${GPUC_ROCM_DEVICE_LIBS}/ocml.bc)
  list(APPEND counted_archs gfx942)
endif()
if(counted_archs)
  list(JOIN counted_archs , counted_archs)
  add_custom_command(
    OUTPUT ${bin_dir}/rajaperf-resources.json
    COMMAND ./resources ${bin_dir}/rajaperf-resources.json ${GPUC_CUDA_PATH}/bin/ptxas
            ${GPUC_LLVM_BIN_DIR}/llvm-readelf ${counted_archs} ${kernel_sources}
            -- $<TARGET_FILE:gpuc> -std=c++20 -O3 -I${PROJECT_SOURCE_DIR}
    DEPENDS resources ${bin_dir}/rajaperf
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMENT "Counting the registers of the RAJAPerf kernels"
    VERBATIM)
  add_custom_target(rajaperf_resources DEPENDS ${bin_dir}/rajaperf-resources.json)
  add_dependencies(rajaperf_resources rajaperf_program)
endif()
