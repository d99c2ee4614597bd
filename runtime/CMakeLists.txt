gpuc_add_part(gpuc_runtime STATIC EXCLUDE "[a-z]+_driver.cpp|vendor_library.cpp")
set_target_properties(gpuc_runtime PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${GPUC_LIB_DIR})

# `gpuc --doctor` and `--offload-arch=native` look for cards with these objects too.
file(GLOB drivers CONFIGURE_DEPENDS devices/*/*_driver.cpp)
add_library(gpuc_vendors OBJECT ${drivers} devices/gpu/vendor_library.cpp)
set_target_properties(gpuc_vendors PROPERTIES CXX_VISIBILITY_PRESET hidden
                                              VISIBILITY_INLINES_HIDDEN ON)
target_sources(gpuc_runtime PRIVATE $<TARGET_OBJECTS:gpuc_vendors> ${GPUC_SHARED_OBJECTS})

foreach(target gpuc_vendors gpuc_runtime)
  target_include_directories(${target} PUBLIC include)
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wthread-safety>)
endforeach()

# gpuc makes host code call the runtime's gate, so the gate itself would never return. If gpuc is the
# build's compiler, its own Clang takes the runtime's commands.
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__GPUC__ stddef.h GPUC_BUILDS_ITSELF)
if(GPUC_BUILDS_ITSELF)
  set_property(TARGET gpuc_vendors gpuc_runtime PROPERTY CXX_COMPILER_LAUNCHER
               sh -c [[shift && exec "$0" "$@"]] ${GPUC_CLANG})
endif()

file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} include/*.hpp
     include/*.h include/execution)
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
