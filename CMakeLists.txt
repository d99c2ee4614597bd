cmake_minimum_required(VERSION 3.24)
project(gpuc VERSION 0.1.0 LANGUAGES C CXX)

option(GPUC_WERROR "Treat warnings as errors" OFF)
option(GPUC_TESTS "Build the test suite, which needs GoogleTest" ON)
option(GPUC_ASSERTIONS "Check the invariants of the compiler and the runtime" OFF)
set(GPUC_CUDA_PATH "" CACHE PATH "The folder that holds bin/ptxas and nvvm/libdevice")
set(GPUC_ROCM_DEVICE_LIBS "" CACHE PATH "The folder that holds ocml.bc")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE -O2)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# libstdc++ 16 asks for some loops to be unrolled, and Clang warns where it cannot do that.
set(GPUC_WARNINGS -Wall -Wextra -Wno-pass-failed)
if(GPUC_WERROR)
  list(APPEND GPUC_WARNINGS -Werror)
endif()
add_compile_options(${GPUC_WARNINGS})
# LLVM's assertions would put the checkout's path into the packages.
add_compile_options(-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
include_directories(${PROJECT_SOURCE_DIR})

if(GPUC_ASSERTIONS)
  add_compile_definitions(GPUC_ASSERTIONS)
endif()

# The build tree is laid out as the compiler expects to find itself: bin/, include/, lib/gpuc/.
set(GPUC_LIB_DIR ${PROJECT_BINARY_DIR}/lib/gpuc)
file(MAKE_DIRECTORY ${GPUC_LIB_DIR})

include(cmake/Ccache.cmake)
include(cmake/Llvm.cmake)
include(cmake/Part.cmake)
add_subdirectory(abi)
add_subdirectory(solver)
add_subdirectory(bundler)
# The compiler and the runtime both hold these objects.
set(GPUC_SHARED_OBJECTS $<TARGET_OBJECTS:gpuc_abi> $<TARGET_OBJECTS:gpuc_solver>
                        $<TARGET_OBJECTS:gpuc_bundle_reader>)
add_library(gpuc_bundler STATIC bundler/writer.cpp ${GPUC_SHARED_OBJECTS})
add_subdirectory(runtime)
add_subdirectory(frontend)
add_subdirectory(codegen)
add_subdirectory(driver)
gpuc_compile_by_folder(gpuc_frontend)
gpuc_compile_by_folder(gpuc)

# Everything that a compile needs. The default target builds only this.
add_custom_target(toolchain ALL DEPENDS gpuc gpuc_runtime gpuc_device_libraries gpuc_headers)

include(cmake/Layout.cmake)
include(cmake/Install.cmake)
include(cmake/GpucProgram.cmake)
add_subdirectory(tools/gpuc-opt EXCLUDE_FROM_ALL)
# The compiler itself builds without the libraries of the examples and the benchmarks.
set(GPUC_REQUIRED_BY_TESTS QUIET)
if(GPUC_TESTS)
  set(GPUC_REQUIRED_BY_TESTS REQUIRED)
endif()
add_subdirectory(examples EXCLUDE_FROM_ALL)
add_subdirectory(perf EXCLUDE_FROM_ALL)
if(GPUC_TESTS)
  enable_testing()
  add_subdirectory(testsuite EXCLUDE_FROM_ALL)
endif()
