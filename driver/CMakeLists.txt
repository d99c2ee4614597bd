file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/link_guard.cpp$")
add_executable(gpuc ${sources})
target_link_libraries(gpuc PRIVATE gpuc_frontend gpuc_codegen gpuc_vendors gpuc_bundler
                                   ${CMAKE_DL_LIBS} pthread)
set_target_properties(gpuc PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_compile_definitions(gpuc PRIVATE GPUC_VERSION="${PROJECT_VERSION}")
foreach(name GPUC_CLANG GPUC_LLVM_BIN_DIR)
  target_compile_definitions(gpuc PRIVATE ${name}="${${name}}")
endforeach()

add_library(gpuc_link STATIC link/link_guard.cpp)
set_target_properties(gpuc_link PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${GPUC_LIB_DIR})
add_dependencies(gpuc gpuc_link)
