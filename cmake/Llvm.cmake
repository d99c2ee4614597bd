# Finds LLVM and Clang 22, and defines the interface targets gpuc_llvm and gpuc_clang.
#
# Distributions' CMake packages insist on every tool and library that they list, so the libraries
# are found through llvm-config instead.

get_filename_component(compiler_path ${CMAKE_CXX_COMPILER} REALPATH)
get_filename_component(compiler_dir ${compiler_path} DIRECTORY)
find_program(GPUC_LLVM_CONFIG NAMES llvm-config-22 llvm-config NAMES_PER_DIR HINTS ${compiler_dir})
if(NOT GPUC_LLVM_CONFIG)
  message(FATAL_ERROR "gpuc needs LLVM 22 and found no llvm-config; scripts/setup installs it")
endif()

function(gpuc_ask_llvm variable option)
  execute_process(COMMAND ${GPUC_LLVM_CONFIG} ${option} OUTPUT_VARIABLE answer
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(${variable} ${answer} PARENT_SCOPE)
endfunction()

gpuc_ask_llvm(GPUC_LLVM_VERSION --version)
if(NOT GPUC_LLVM_VERSION MATCHES "^22\\.")
  message(FATAL_ERROR "gpuc needs LLVM 22, but ${GPUC_LLVM_CONFIG} is ${GPUC_LLVM_VERSION}; "
                      "scripts/setup installs the right one")
endif()
gpuc_ask_llvm(GPUC_LLVM_BIN_DIR --bindir)
gpuc_ask_llvm(GPUC_LLVM_LIB_DIR --libdir)
gpuc_ask_llvm(GPUC_LLVM_INCLUDE_DIR --includedir)

find_library(GPUC_LIBLLVM NAMES LLVM-22 LLVM PATHS ${GPUC_LLVM_LIB_DIR} NO_DEFAULT_PATH REQUIRED)
find_library(GPUC_LIBCLANG NAMES clang-cpp libclang-cpp.so.22.1 PATHS ${GPUC_LLVM_LIB_DIR}
             NO_DEFAULT_PATH REQUIRED)
find_program(GPUC_CLANG clang++ PATHS ${GPUC_LLVM_BIN_DIR} NO_DEFAULT_PATH REQUIRED)

add_library(gpuc_llvm INTERFACE)
target_include_directories(gpuc_llvm SYSTEM INTERFACE ${GPUC_LLVM_INCLUDE_DIR})
target_link_libraries(gpuc_llvm INTERFACE ${GPUC_LIBLLVM})

add_library(gpuc_clang INTERFACE)
target_link_libraries(gpuc_clang INTERFACE ${GPUC_LIBCLANG} gpuc_llvm)
