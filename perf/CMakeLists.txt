# One executable holds gpuc's kernels and every baseline that can be built here.
set(bin_dir ${CMAKE_CURRENT_BINARY_DIR}/bin)
set(baseline_objects)
set(baseline_libraries)

set(GPUC_PERF_ARCHS "" CACHE STRING "The GPUs of the larger benchmarks, if not gpuc's default")
set(perf_archs)
set(cuda_archs sm_75 sm_90)
if(GPUC_PERF_ARCHS)
  set(perf_archs --offload-arch=${GPUC_PERF_ARCHS})
  string(REGEX MATCHALL "sm_[0-9]+" cuda_archs ${GPUC_PERF_ARCHS})
endif()

# Compiles a baseline with nvcc, and names the object in the variable `result`.
function(perf_add_cuda_object result source)
  get_filename_component(name ${source} NAME)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  list(TRANSFORM cuda_archs REPLACE "sm_(.*)" "-gencode=arch=compute_\\1,code=[sm_\\1,compute_\\1]")
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${GPUC_NVCC} -std=c++20 -O3 ${cuda_archs} -Xcompiler=-fPIC -I${PROJECT_SOURCE_DIR}
            -MD -MF ${object}.d -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${object}
    DEPENDS ${source}
    DEPFILE ${object}.d
    COMMENT "Compiling ${name} with nvcc"
    VERBATIM)
  set(${result} ${object} PARENT_SCOPE)
endfunction()

set(has_cuda false)
find_program(GPUC_NVCC nvcc HINTS ${GPUC_CUDA_PATH}/bin PATHS /usr/local/cuda/bin)
if(GPUC_NVCC)
  get_filename_component(cuda_root ${GPUC_NVCC} REALPATH)
  get_filename_component(cuda_root ${cuda_root}/../.. ABSOLUTE)
  # A toolkit with only what gpuc needs has an nvcc too, but no runtime library and no headers.
  find_library(GPUC_CUDART libcudart_static.a PATHS ${cuda_root} NO_DEFAULT_PATH
               PATH_SUFFIXES lib64 lib lib/x86_64-linux-gnu targets/x86_64-linux/lib)
endif()
if(GPUC_NVCC AND GPUC_CUDART)
  set(has_cuda true)
  foreach(name IN ITEMS loops stream transfers)
    set(cuda_${name} ${CMAKE_CURRENT_BINARY_DIR}/cuda_${name}.o)
    # The same cards as gpuc's default targets.
    add_custom_command(
      OUTPUT ${cuda_${name}}
      COMMAND ${GPUC_NVCC} -std=c++20 -O3 -gencode=arch=compute_75,code=[sm_75,compute_75]
              -gencode=arch=compute_90,code=[sm_90,compute_90] -Xcompiler=-fPIC
              -I${PROJECT_SOURCE_DIR} -c ${CMAKE_CURRENT_SOURCE_DIR}/cuda_${name}.cu -o ${cuda_${name}}
      DEPENDS cuda_${name}.cu ${name}.h cuda_support.cuh
      COMMENT "Compiling cuda_${name}.cu with nvcc"
      VERBATIM)
  endforeach()
  set(cuda_libraries ${GPUC_CUDART} -ldl -lrt -pthread)
  list(APPEND baseline_objects ${cuda_stream})
  list(APPEND baseline_libraries ${cuda_libraries})
else()
  message(STATUS "perf: no nvcc with its runtime library, so the CUDA baseline is left out")
endif()

set(has_openmp false)
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  find_package(OpenMP QUIET COMPONENTS CXX)
endif()
if(OpenMP_CXX_FOUND AND OpenMP_omp_LIBRARY)
  set(has_openmp true)
  add_library(openmp_stream STATIC openmp_stream.cpp)
  target_compile_options(openmp_stream PRIVATE -O3 -fopenmp)
  list(APPEND baseline_objects $<TARGET_FILE:openmp_stream>)
  # libomp has no static form, so it travels beside the executable.
  get_filename_component(libomp ${OpenMP_omp_LIBRARY} REALPATH)
  file(COPY ${libomp} DESTINATION ${bin_dir})
  list(APPEND baseline_libraries ${libomp} "-Wl,-rpath,$ORIGIN")
else()
  message(STATUS "perf: no clang++ with libomp, so the OpenMP baseline is left out")
endif()

gpuc_add_program(
  stream
  SOURCES main.cpp timing.cpp gpuc_stream.cpp
  OUTPUT ${bin_dir}/stream
  FLAGS -O3 -DPERF_HAS_CUDA=${has_cuda} -DPERF_HAS_OPENMP=${has_openmp}
  LINK ${baseline_objects} ${baseline_libraries} -s)
add_custom_command(OUTPUT ${bin_dir}/stream APPEND DEPENDS ${baseline_objects})

set_source_files_properties(safety_unchecked.cpp PROPERTIES GPUC_FLAGS -fno-gpuc-bounds)
gpuc_add_program(
  safety
  SOURCES safety.cpp safety_checked.cpp safety_unchecked.cpp timing.cpp
  OUTPUT ${bin_dir}/safety
  FLAGS -O3
  LINK -s)

gpuc_add_program(
  transfers
  SOURCES transfers.cpp timing.cpp
  OUTPUT ${bin_dir}/transfers
  FLAGS -DPERF_HAS_CUDA=${has_cuda}
  LINK ${cuda_transfers} ${cuda_libraries} -s)
add_custom_command(OUTPUT ${bin_dir}/transfers APPEND DEPENDS ${cuda_transfers})

gpuc_add_program(
  loops
  SOURCES loops.cpp gpuc_loops.cpp timing.cpp
  OUTPUT ${bin_dir}/loops
  FLAGS -O3 -DPERF_HAS_CUDA=${has_cuda}
  LINK ${cuda_loops} ${cuda_libraries} -s)
add_custom_command(OUTPUT ${bin_dir}/loops APPEND DEPENDS ${cuda_loops})

add_subdirectory(hydro)
add_subdirectory(rajaperf)
add_subdirectory(atomics)
add_subdirectory(teams)

add_custom_target(perf)
add_subdirectory(algorithms)
add_dependencies(perf hydro_program)
add_dependencies(perf rajaperf_program atomics_program)
add_dependencies(perf stream_program safety_program transfers_program loops_program)
add_dependencies(perf tiled_program)
if(TARGET rajaperf_resources)
  add_dependencies(perf rajaperf_resources)
endif()
