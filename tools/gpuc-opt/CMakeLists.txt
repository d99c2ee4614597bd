# Only contributors and the tests need this tool, so it is neither built by default nor installed.
add_executable(gpuc-opt gpuc_opt.cpp results.cpp signature_text.cpp)
target_link_libraries(gpuc-opt PRIVATE gpuc_codegen)
target_compile_definitions(gpuc-opt PRIVATE GPUC_LIB_DIR="${GPUC_LIB_DIR}")
set_target_properties(gpuc-opt PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(gpuc-opt gpuc_device_libraries)
