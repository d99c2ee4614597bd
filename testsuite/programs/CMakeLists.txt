# Each file here is a GoogleTest program that gpuc compiles.
file(GLOB programs CONFIGURE_DEPENDS *_test.cpp)
foreach(source IN LISTS programs)
  get_filename_component(name ${source} NAME_WE)
  gpuc_add_runtime_test(${name} SOURCES ${source} SETTINGS GPUC_OFFLOAD=always)
endforeach()

# Without the optimiser, data stays on the device by the guard alone.
gpuc_add_runtime_test(
  unoptimised_test
  SOURCES ${CMAKE_CURRENT_SOURCE_DIR}/one_memory_test.cpp ${CMAKE_CURRENT_SOURCE_DIR}/system_test.cpp
          ${CMAKE_CURRENT_SOURCE_DIR}/signals_test.cpp
  FLAGS -O0)
