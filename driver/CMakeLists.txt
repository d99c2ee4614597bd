add_executable(
  gpuc
  compile.cpp
  device_job.cpp
  doctor.cpp
  host_passes.cpp
  inspect.cpp
  interrupts.cpp
  join.cpp
  kernel_link.cpp
  loop_remarks.cpp
  main.cpp
  offload.cpp
  options.cpp
  paths.cpp
  plan.cpp
  remarks.cpp
  resolve.cpp
  routes.cpp
  run.cpp
  stored_code.cpp
  toolchain.cpp
  tools.cpp)
target_link_libraries(gpuc PRIVATE gpuc_frontend gpuc_codegen gpuc_vendors gpuc_bundler
                                   ${CMAKE_DL_LIBS} pthread)
add_library(gpuc_link STATIC link_guard.cpp)
set_target_properties(gpuc_link PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${GPUC_LIB_DIR})
add_dependencies(gpuc gpuc_link)

set_target_properties(gpuc PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_compile_definitions(gpuc PRIVATE GPUC_VERSION="${PROJECT_VERSION}")
foreach(name GPUC_CLANG GPUC_LLVM_BIN_DIR)
  target_compile_definitions(gpuc PRIVATE ${name}="${${name}}")
endforeach()
