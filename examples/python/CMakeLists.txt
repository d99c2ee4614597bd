# A project of its own: CXX=gpuc cmake -S examples/python -B module && cmake --build module
cmake_minimum_required(VERSION 3.20)
project(diffusion CXX)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_path(DLPACK_INCLUDE dlpack/dlpack.h REQUIRED)

pybind11_add_module(diffusion NO_EXTRAS diffusion.cpp)
target_compile_features(diffusion PRIVATE cxx_std_17)
target_include_directories(diffusion SYSTEM PRIVATE ${DLPACK_INCLUDE})
