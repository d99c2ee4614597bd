add_custom_target(examples)

# add_example(<name> [FLAGS <flag>...] [LIBRARIES <target>...] [LINK <argument>...])
function(add_example name)
  gpuc_add_program(${name} SOURCES ${name}.cpp OUTPUT ${PROJECT_BINARY_DIR}/examples/bin/${name} ${ARGN})
  add_dependencies(examples ${name}_program)
endfunction()

foreach(example IN ITEMS cg matmul nbody particles shield torsion)
  add_example(${example})
endforeach()

# The archives of libpng and zlib come first, so that scripts/pack's copy of heat needs neither.
function(find_static_png)
  list(PREPEND CMAKE_FIND_LIBRARY_SUFFIXES .a)
  find_package(PNG ${GPUC_REQUIRED_BY_TESTS})
endfunction()
find_static_png()
if(TARGET PNG::PNG)
  set(png LIBRARIES PNG::PNG ZLIB::ZLIB)
  add_example(heat ${png})
else()
  message(STATUS "examples: no libpng, so heat and heat_mpi are left out")
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(MPI_CXX_FOUND AND TARGET PNG::PNG)
  list(TRANSFORM MPI_CXX_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE mpi_includes)
  list(TRANSFORM MPI_CXX_COMPILE_DEFINITIONS PREPEND -D OUTPUT_VARIABLE mpi_definitions)
  separate_arguments(mpi_link_flags UNIX_COMMAND "${MPI_CXX_LINK_FLAGS}")
  add_example(heat_mpi FLAGS ${mpi_includes} ${mpi_definitions} ${png}
              LINK ${mpi_link_flags} ${MPI_CXX_LIBRARIES})
elseif(NOT MPI_CXX_FOUND)
  message(STATUS "examples: no MPI, so heat_mpi is left out")
endif()

set(cuda_roots ${GPUC_CUDA_PATH} /usr/local/cuda)
find_path(GPUC_CUBLAS_INCLUDE cublas_v2.h HINTS ${cuda_roots} PATH_SUFFIXES include)
find_library(GPUC_CUBLAS cublas HINTS ${cuda_roots} PATH_SUFFIXES lib64 lib)
find_library(GPUC_CUDART_SHARED cudart HINTS ${cuda_roots} PATH_SUFFIXES lib64 lib)
if(GPUC_CUBLAS_INCLUDE AND GPUC_CUBLAS AND GPUC_CUDART_SHARED)
  get_filename_component(cublas_dir ${GPUC_CUBLAS} DIRECTORY)
  # It comes last, since a distribution's CUDA shares its folder with the C library's headers.
  add_example(inverse FLAGS -idirafter${GPUC_CUBLAS_INCLUDE}
              LINK ${GPUC_CUBLAS} ${GPUC_CUDART_SHARED} -Wl,-rpath,${cublas_dir})
else()
  message(STATUS "examples: no cuBLAS, so inverse is left out")
endif()

# python/ is a project of its own. This is never built, and puts its source in compile_commands.json.
find_package(Python QUIET COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  add_library(python_example_sources OBJECT EXCLUDE_FROM_ALL python/diffusion.cpp)
  target_include_directories(python_example_sources PRIVATE ${PROJECT_SOURCE_DIR}/runtime/include)
  target_include_directories(python_example_sources SYSTEM PRIVATE ${Python_INCLUDE_DIRS})
endif()
