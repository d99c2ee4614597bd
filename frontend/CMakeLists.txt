add_library(
  gpuc_frontend STATIC
  device_functions.cpp
  device_pass.cpp
  diagnostics.cpp
  host_pass.cpp
  kernel_finder.cpp
  kernel_module.cpp
  keys.cpp
  library_types.cpp
  macros.cpp
  preprocessing.cpp
  source.cpp
  spaces.cpp
  stale_reads/call_graph.cpp
  stale_reads/check.cpp
  stale_reads/claims.cpp
  stale_reads/library.cpp
  stale_reads/places.cpp
  stale_reads/sizes.cpp
  stale_reads/walk_calls.cpp
  stale_reads/walk_containers.cpp
  stale_reads/walk_declarations.cpp
  stale_reads/walk_expressions.cpp
  stale_reads/walk_statements.cpp
  traits.cpp
  type_graph.cpp)
target_link_libraries(gpuc_frontend PUBLIC gpuc_clang)
