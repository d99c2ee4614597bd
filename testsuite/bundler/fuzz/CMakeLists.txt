# The bundle reader and what consumes a manifest, under libFuzzer, ASan and UBSan.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/abi/*.cpp ${PROJECT_SOURCE_DIR}/solver/*.cpp
     ${PROJECT_SOURCE_DIR}/bundler/*.cpp)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)

add_library(fuzzed_bundler OBJECT ${sources})
target_compile_options(fuzzed_bundler PUBLIC ${sanitizers} -O1 -gline-tables-only)
target_compile_definitions(fuzzed_bundler PUBLIC _GLIBCXX_ASSERTIONS)
# clang-tidy would otherwise check each of these sources twice.
set_target_properties(fuzzed_bundler PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_executable(bundle_fuzzer Inputs/bundle_fuzzer.cpp)
target_link_libraries(bundle_fuzzer PRIVATE fuzzed_bundler)
target_link_options(bundle_fuzzer PRIVATE ${sanitizers})
add_dependencies(tests bundle_fuzzer)
