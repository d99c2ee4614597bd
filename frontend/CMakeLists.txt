add_library(
  gpuc_frontend STATIC
  device_pass.cpp
  diagnostics.cpp
  host_pass.cpp
  kernel_finder.cpp
  kernel_module.cpp
  keys.cpp
  library_types.cpp
  spaces.cpp
  traits.cpp
  type_graph.cpp)
target_link_libraries(gpuc_frontend PUBLIC gpuc_clang)
