# The runtime takes these objects too.
add_library(
  gpuc_bundle_reader OBJECT
  bundle.cpp
  finding.cpp
  item.cpp
  logic.cpp
  omega.cpp
  print_format.cpp
  races.cpp
  solver.cpp
  validation.cpp)
set_target_properties(gpuc_bundle_reader PROPERTIES CXX_VISIBILITY_PRESET hidden
                                                    VISIBILITY_INLINES_HIDDEN ON)

add_library(gpuc_bundler STATIC writer.cpp $<TARGET_OBJECTS:gpuc_bundle_reader>)
