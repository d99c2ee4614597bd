# Only the files in gpuc/ are compiled by gpuc, so the rest survives a change to the compiler.
set(GPUC_PERF_MARCH x86-64-v3 CACHE STRING "The -march of gpuc's kernels and of OpenMP's loops")

add_library(rajaperf_harness STATIC arrays.cpp results.cpp)
add_library(rajaperf_reference STATIC catalogue.cpp baselines/host.cpp)
if(has_openmp)
  add_library(rajaperf_openmp STATIC baselines/host.cpp)
  target_compile_options(rajaperf_openmp PRIVATE -O3 -fopenmp -march=${GPUC_PERF_MARCH})
endif()
perf_add_cuda_library(rajaperf_cuda baselines/libraries.cu baselines/plain.cu baselines/tuned.cu)

set(kernel_sources gpuc/paper.cpp gpuc/loops.cpp gpuc/nests.cpp gpuc/teams.cpp)
# Both sides have the same kernels in each file, since a file's fused loops share their registers.
list(TRANSFORM kernel_sources REPLACE ^gpuc/ gpuc/pointers/raw_ OUTPUT_VARIABLE pointer_sources)
set_source_files_properties(${kernel_sources} ${pointer_sources}
                            PROPERTIES GPUC_FLAGS "-O3;-march=${GPUC_PERF_MARCH}")
if(has_openmp)
  set(offloaded_source gpuc/openmp.cpp)
  set_source_files_properties(${offloaded_source}
                              PROPERTIES GPUC_FLAGS "-O3;-march=${GPUC_PERF_MARCH};-fgpuc-openmp")
endif()
perf_add_benchmark(
  rajaperf
  SOURCES main.cpp gpuc/all.cpp ${pointer_sources} ${offloaded_source} ${kernel_sources}
  CUDA rajaperf_cuda perf_awake
  OPENMP rajaperf_openmp
  LIBRARIES rajaperf_reference rajaperf_harness
  LINK ${cuda_libraries})

# The machine that runs the benchmarks need not have a compiler, so registers are counted here.
set(counted_archs ${GPUC_INSTALLED_ARCHS})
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
  add_dependencies(rajaperf_resources perf_rajaperf_program)
  add_dependencies(perf rajaperf_resources)
endif()
