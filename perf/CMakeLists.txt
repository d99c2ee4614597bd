# Each benchmark is one executable that holds gpuc's kernels and every baseline that can be built
# here. bin/ holds all that they need, so it can be copied to another machine.
set(bin_dir ${CMAKE_CURRENT_BINARY_DIR}/bin)

find_package(CLI11 ${GPUC_REQUIRED_BY_TESTS})
find_package(nlohmann_json ${GPUC_REQUIRED_BY_TESTS})
if(NOT CLI11_FOUND OR NOT nlohmann_json_FOUND)
  add_custom_target(
    perf
    COMMAND ${CMAKE_COMMAND} -E echo "The benchmarks need CLI11 and nlohmann-json; run scripts/setup"
    COMMAND ${CMAKE_COMMAND} -E false
    VERBATIM)
  return()
endif()
add_custom_target(perf)

set(GPUC_PERF_ARCHS "" CACHE STRING "The GPUs of the benchmarks, if not gpuc's default")
set(archs ${GPUC_PERF_ARCHS})
if(GPUC_ASSERTIONS AND NOT archs)
  # Nobody measures with this build, so the tests' few GPUs are enough.
  set(archs ${GPUC_CHECKED_ARCHS})
endif()
set(perf_archs)
set(cuda_archs sm_75 sm_90)
if(archs)
  set(perf_archs --offload-arch=${archs})
  string(REGEX MATCHALL "sm_[0-9]+" cuda_archs ${archs})
endif()
list(TRANSFORM cuda_archs REPLACE "sm_(.*)" "-gencode=arch=compute_\\1,code=[sm_\\1,compute_\\1]"
     OUTPUT_VARIABLE nvcc_archs)

set(has_cuda false)
find_program(GPUC_NVCC nvcc HINTS ${GPUC_CUDA_PATH}/bin PATHS /usr/local/cuda/bin)
if(GPUC_NVCC)
  get_filename_component(cuda_root ${GPUC_NVCC} REALPATH)
  get_filename_component(cuda_root ${cuda_root}/../.. ABSOLUTE)
  # A toolkit with only what gpuc needs has an nvcc too, but no runtime library and no headers.
  set(places PATHS ${cuda_root} NO_DEFAULT_PATH
             PATH_SUFFIXES lib64 lib lib/x86_64-linux-gnu targets/x86_64-linux/lib)
  find_library(GPUC_CUDART libcudart_static.a ${places})
  find_library(GPUC_CUBLAS cublas ${places})
  find_library(GPUC_CUSPARSE cusparse ${places})
endif()
if(GPUC_NVCC AND GPUC_CUDART AND GPUC_CUBLAS AND GPUC_CUSPARSE)
  set(has_cuda true)
  # These two are too large to travel, so the machine that runs the experts must have them.
  cmake_path(GET GPUC_CUBLAS PARENT_PATH folder)
  set(cuda_libraries -Wl,--as-needed ${GPUC_CUBLAS} ${GPUC_CUSPARSE} -Wl,-rpath,${folder})
else()
  message(STATUS "perf: no nvcc with its libraries, so the CUDA baselines are left out")
endif()

set(has_openmp false)
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  find_package(OpenMP QUIET COMPONENTS CXX)
endif()
if(OpenMP_CXX_FOUND AND OpenMP_omp_LIBRARY)
  set(has_openmp true)
  # libomp has no static form, so it travels beside the executable.
  get_filename_component(libomp ${OpenMP_omp_LIBRARY} REALPATH)
  file(COPY ${libomp} DESTINATION ${bin_dir})
else()
  message(STATUS "perf: no clang++ with libomp, so the OpenMP baseline is left out")
endif()

# perf_add_cuda_library(<target> <source>...)
#
# A static library that nvcc compiles, if there is one.
function(perf_add_cuda_library target)
  if(NOT has_cuda)
    return()
  endif()
  set(objects)
  foreach(source IN LISTS ARGN)
    get_filename_component(name ${source} NAME)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
    add_custom_command(
      OUTPUT ${object}
      COMMAND ${GPUC_NVCC} -std=c++20 -O3 ${nvcc_archs} -Xcompiler=-fPIC -I${PROJECT_SOURCE_DIR}
              -MD -MF ${object}.d -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${object}
      DEPENDS ${source}
      DEPFILE ${object}.d
      COMMENT "Compiling ${name} with nvcc"
      VERBATIM)
    list(APPEND objects ${object})
  endforeach()
  add_library(${target} STATIC ${objects})
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
endfunction()

# perf_add_benchmark(<name> SOURCES <file>... [FLAGS <flag>...] [CUDA <target>...]
#                    [OPENMP <target>] [LIBRARIES <target>...] [LINK <argument>...])
#
# Builds bin/<name>. CUDA and OPENMP name baselines, which are linked where they can be built, and
# PERF_HAS_CUDA and PERF_HAS_OPENMP tell the sources whether they are.
function(perf_add_benchmark name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" OPENMP "SOURCES;FLAGS;CUDA;LIBRARIES;LINK")
  if(NOT arg_OPENMP)
    set(has_openmp false)
  endif()
  if(has_openmp)
    list(PREPEND arg_LIBRARIES ${arg_OPENMP})
    list(APPEND arg_LINK ${libomp})
  endif()
  if(has_cuda AND arg_CUDA)
    list(PREPEND arg_LIBRARIES ${arg_CUDA})
    list(APPEND arg_LINK ${GPUC_CUDART} -ldl -lrt)
  endif()
  gpuc_add_program(
    perf_${name}
    SOURCES ${arg_SOURCES}
    OUTPUT ${bin_dir}/${name}
    FLAGS ${perf_archs} -DPERF_HAS_CUDA=${has_cuda} -DPERF_HAS_OPENMP=${has_openmp} ${arg_FLAGS}
    LIBRARIES ${arg_LIBRARIES} perf_support
    LINK ${arg_LINK} -pthread "-Wl,-rpath,$ORIGIN" -s)
  add_dependencies(perf perf_${name}_program)
endfunction()

# The two libraries are only headers, so the benchmarks load nothing more for them.
add_library(perf_support STATIC command_line.cpp json.cpp timing.cpp)
target_link_libraries(perf_support PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
perf_add_cuda_library(perf_awake awake.cu)

if(has_openmp)
  add_library(openmp_stream STATIC openmp_stream.cpp)
  target_compile_options(openmp_stream PRIVATE -O3 -fopenmp)
endif()
# These time one kernel by repeating it, and the repetitions must not be fused.
set(one_kernel -O3 -fno-gpuc-fuse)
perf_add_cuda_library(cuda_stream cuda_stream.cu)
perf_add_benchmark(stream SOURCES main.cpp gpuc_stream.cpp FLAGS ${one_kernel} CUDA cuda_stream
                   OPENMP openmp_stream)

set_source_files_properties(safety_unchecked.cpp PROPERTIES GPUC_FLAGS -fno-gpuc-bounds)
perf_add_benchmark(safety SOURCES safety.cpp safety_checked.cpp safety_unchecked.cpp
                   FLAGS ${one_kernel})

perf_add_benchmark(scatter SOURCES scatter.cpp FLAGS ${one_kernel})
perf_add_benchmark(flat SOURCES flat.cpp FLAGS ${one_kernel})
perf_add_benchmark(tables SOURCES tables.cpp FLAGS ${one_kernel})
perf_add_benchmark(offload SOURCES offload.cpp FLAGS -O3)

perf_add_cuda_library(cuda_transfers cuda_transfers.cu)
perf_add_benchmark(transfers SOURCES transfers.cpp CUDA cuda_transfers)

perf_add_cuda_library(cuda_loops cuda_loops.cu)
perf_add_benchmark(loops SOURCES loops.cpp gpuc_loops.cpp FLAGS -O3 CUDA cuda_loops)

# perf/host-cost builds these with both compilers. This puts them in compile_commands.json.
add_library(host_cost_sources OBJECT host/main.cpp host/shapes.cpp host/workloads.cpp)

add_subdirectory(algorithms)
add_subdirectory(atomics)
add_subdirectory(experts)
add_subdirectory(hydro)
add_subdirectory(rajaperf)
add_subdirectory(sequences)
add_subdirectory(teams)
