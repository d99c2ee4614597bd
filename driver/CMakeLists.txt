add_executable(
  gpuc
  compile.cpp
  device_job.cpp
  doctor.cpp
  host_passes.cpp
  inspect.cpp
  join.cpp
  main.cpp
  options.cpp
  plan.cpp
  remarks.cpp
  toolchain.cpp
  tools.cpp)
target_link_libraries(gpuc PRIVATE gpuc_frontend gpuc_codegen gpuc_vendors gpuc_bundler
                                   ${CMAKE_DL_LIBS} pthread)
set_target_properties(gpuc PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_compile_definitions(gpuc PRIVATE GPUC_VERSION="${PROJECT_VERSION}")
foreach(name GPUC_CLANG GPUC_LLVM_BIN_DIR GPUC_CUDA_PATH GPUC_ROCM_DEVICE_LIBS)
  target_compile_definitions(gpuc PRIVATE ${name}="${${name}}")
endforeach()
