include(vendors.cmake)

# `gpuc --doctor` and `--offload-arch=native` look for cards with these objects too.
add_library(gpuc_vendors OBJECT ${GPUC_VENDOR_SOURCES})

add_library(
  gpuc_runtime STATIC
  bins.cpp
  card.cpp
  claims.cpp
  cores.cpp
  cpu_device.cpp
  deferred.cpp
  device.cpp
  election.cpp
  entry_points.cpp
  functions.cpp
  gpu_card.cpp
  gpu_controls.cpp
  gpu_device.cpp
  gpu_transfers.cpp
  gpu_waits.cpp
  host_calls.cpp
  host_thread.cpp
  json.cpp
  launcher.cpp
  launcher_copies.cpp
  launcher_places.cpp
  launcher_repeats.cpp
  leases.cpp
  libraries.cpp
  mappings.cpp
  outcome.cpp
  pace.cpp
  pool.cpp
  process.cpp
  profile.cpp
  profiler.cpp
  progression.cpp
  race_watch.cpp
  ranges.cpp
  ranks.cpp
  released.cpp
  report.cpp
  reservation.cpp
  residency.cpp
  residency_memory.cpp
  runtime.cpp
  runtime_devices.cpp
  runtime_process.cpp
  selection.cpp
  series.cpp
  shapes.cpp
  staging.cpp
  stopwatch.cpp
  stream.cpp
  teams.cpp
  thread_pool.cpp
  trace.cpp
  verdicts.cpp
  watch.cpp
  $<TARGET_OBJECTS:gpuc_vendors>
  ${GPUC_SHARED_OBJECTS})
set_target_properties(gpuc_runtime PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${GPUC_LIB_DIR})

foreach(target gpuc_vendors gpuc_runtime)
  target_include_directories(${target} PUBLIC include)
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN
                                                                          ON)
endforeach()

file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} include/*.hpp)
foreach(header IN LISTS headers)
  add_custom_command(
    OUTPUT ${PROJECT_BINARY_DIR}/${header}
    COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/${header}
            ${PROJECT_BINARY_DIR}/${header}
    DEPENDS ${header}
    COMMENT "Copying ${header}"
    VERBATIM)
endforeach()
list(TRANSFORM headers PREPEND ${PROJECT_BINARY_DIR}/)
add_custom_target(gpuc_headers DEPENDS ${headers})
