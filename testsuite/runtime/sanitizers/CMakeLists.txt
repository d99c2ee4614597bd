# The runtime once more for each sanitizer. Unoptimised and with a precompiled header, it is quick.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/runtime/*.cpp)

# The C library calls the hooks before a sanitizer knows of a thread, and after it has left it.
set(hooks ${sources})
list(FILTER hooks INCLUDE REGEX "/(allocation_hooks|blocks|pages)\\.cpp$")
set_source_files_properties(${hooks} PROPERTIES COMPILE_OPTIONS "-fno-sanitize=thread;-O1"
                                                SKIP_PRECOMPILE_HEADERS ON)

foreach(sanitizer address thread)
  set(target gpuc_${sanitizer})
  add_library(${target} STATIC ${sources} ${GPUC_SHARED_OBJECTS})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/runtime/include)
  target_compile_options(${target} PRIVATE -fsanitize=${sanitizer} -O0 -g1)
  gpuc_precompile(${target} condition_variable list)
  set_target_properties(
    ${target}
    PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gpuc-test
               CXX_VISIBILITY_PRESET hidden
               EXPORT_COMPILE_COMMANDS OFF)
  add_dependencies(tests ${target})
endforeach()
