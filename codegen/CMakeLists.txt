add_library(
  gpuc_codegen STATIC
  abi_table.cpp
  accesses.cpp
  amdgpu.cpp
  atomics.cpp
  backend.cpp
  boundary.cpp
  checks.cpp
  coarsen.cpp
  embed.cpp
  entry.cpp
  failures.cpp
  faults.cpp
  footprint.cpp
  host_watch.cpp
  inlining.cpp
  kernel_ir.cpp
  layout.cpp
  legality.cpp
  library.cpp
  limits.cpp
  loop_checks.cpp
  markers.cpp
  math.cpp
  normalise.cpp
  nvptx.cpp
  passes.cpp
  pipeline.cpp
  placement.cpp
  points_to.cpp
  points_to_offsets.cpp
  printing.cpp
  runs.cpp
  runtime_calls.cpp
  slots.cpp
  terms.cpp
  unrolling.cpp
  verdict.cpp
  walker.cpp
  walker_addresses.cpp
  walker_loops.cpp
  walker_paths.cpp)
target_link_libraries(gpuc_codegen PUBLIC gpuc_bundler gpuc_llvm)

add_subdirectory(devicelib)
set(GPUC_DEVICE_LIBRARIES ${GPUC_DEVICE_LIBRARIES} PARENT_SCOPE)
