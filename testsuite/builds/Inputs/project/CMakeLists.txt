# A project that knows nothing of gpuc, but for the flags that name its GPUs.
cmake_minimum_required(VERSION 3.24...4.0)
project(user C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
include(CheckIPOSupported)
check_ipo_supported(LANGUAGES CXX)

add_library(archive STATIC archive.cpp)
target_compile_options(archive PRIVATE ${GPUS} -fno-gpuc-bounds -Rno-gpuc -Werror)
target_precompile_headers(archive PRIVATE pch/common.h)

foreach(factor 2 3)
  add_library(times${factor} SHARED times.cpp)
  target_compile_definitions(times${factor} PRIVATE FACTOR=${factor} TIMES=times${factor})
  target_compile_options(times${factor} PRIVATE --offload-arch=none)
endforeach()

add_executable(program main.cpp plain.c)
target_link_libraries(program PRIVATE archive times2 times3)
set_target_properties(archive times3 PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
target_link_options(program PRIVATE -flto=thin)
