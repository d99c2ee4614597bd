# Each file here is a GoogleTest program that gpuc compiles.
file(GLOB programs CONFIGURE_DEPENDS *_test.cpp)
foreach(source IN LISTS programs)
  get_filename_component(name ${source} NAME_WE)
  set(settings)
  if(name STREQUAL fusion_test)
    set(settings GPUC_OFFLOAD=always)
  endif()
  gpuc_add_runtime_test(${name} SOURCES ${source} SETTINGS ${settings})
endforeach()

# Without the optimiser, data stays on the device by the guard alone.
gpuc_add_runtime_test(
  unoptimised_test
  SOURCES ${CMAKE_CURRENT_SOURCE_DIR}/one_memory_test.cpp ${CMAKE_CURRENT_SOURCE_DIR}/system_test.cpp
          ${CMAKE_CURRENT_SOURCE_DIR}/signals_test.cpp
  FLAGS -O0)
