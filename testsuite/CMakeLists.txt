# Registers every test with ctest. The target `tests` builds what they need, `quick_tests` what those
# with the label `quick` need, and `test_programs` the programs that scripts/pack takes along.
find_package(GTest REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_program(GPUC_LIT lit HINTS ${GPUC_LLVM_BIN_DIR} REQUIRED)
find_path(GPUC_EIGEN_DIR Eigen/Core PATH_SUFFIXES eigen3)

add_custom_target(quick_tests)
add_dependencies(quick_tests toolchain gpuc-opt mocks)
add_custom_target(test_programs)
add_custom_target(tests)
add_dependencies(tests quick_tests test_programs examples perf_support)

add_library(test_main STATIC support/main.cpp)
target_include_directories(test_main PRIVATE ${PROJECT_SOURCE_DIR}/runtime/include)
target_link_libraries(test_main PRIVATE GTest::gtest)

# gpuc_add_runtime_test(<name> SOURCES <file>... [FLAGS <flag>...] [SETTINGS <variable=value>...])
#
# A GoogleTest program that gpuc compiles, and that runs on every kind of device.
function(gpuc_add_runtime_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;FLAGS;SETTINGS")
  set(program ${PROJECT_BINARY_DIR}/testsuite/bin/${name})
  gpuc_add_program(
    ${name}
    SOURCES ${arg_SOURCES}
    OUTPUT ${program}
    FLAGS --offload-arch=${GPUC_CHECKED_ARCHS} ${arg_FLAGS}
    LIBRARIES test_main GTest::gtest)
  add_dependencies(test_programs ${name}_program)
  foreach(device cpu cpu-isolated cuda hip)
    add_test(NAME ${name}:${device} COMMAND ${program} --gtest_brief=1)
    set_tests_properties(${name}:${device} PROPERTIES ENVIRONMENT "GPUC_DEVICE=${device};${arg_SETTINGS}"
                                                      SKIP_RETURN_CODE 77 TIMEOUT 300)
  endforeach()
endfunction()

# Sets `variable` to the files below this folder that match a pattern, apart from tests' inputs.
function(gpuc_find_tests variable)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${ARGN})
  list(FILTER files EXCLUDE REGEX "(^|/)Inputs/")
  set(${variable} ${files} PARENT_SCOPE)
endfunction()

# A folder with a CMakeLists.txt says itself how its GoogleTest files are built.
gpuc_find_tests(folders CMakeLists.txt)
list(REMOVE_ITEM folders CMakeLists.txt)
list(TRANSFORM folders REPLACE "/CMakeLists.txt$" "")
foreach(folder IN LISTS folders)
  add_subdirectory(${folder})
endforeach()

# Any other GoogleTest file is a unit test, and is linked with the part that it lies under.
gpuc_find_tests(unit_tests *_test.cpp)
list(JOIN folders | self_built)
list(FILTER unit_tests EXCLUDE REGEX "^(${self_built})/[^/]+$")
foreach(source IN LISTS unit_tests)
  string(REGEX REPLACE "\\.cpp$" "" name ${source})
  string(REPLACE / - target ${name})
  set(part gpuc_bundler)
  if(name MATCHES "^(codegen|frontend|runtime)/")
    list(PREPEND part gpuc_${CMAKE_MATCH_1})
  endif()
  add_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE ${part} GTest::gtest_main ${CMAKE_DL_LIBS} util)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY unit)
  add_dependencies(quick_tests ${target})
  add_test(NAME ${name} COMMAND ${target} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES LABELS quick TIMEOUT 300)
endforeach()

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
gpuc_find_tests(lit_tests *.cpp *.ll *.test)
list(FILTER lit_tests EXCLUDE REGEX "^(generated|mock|support)/|_test\\.cpp$")
foreach(test IN LISTS lit_tests)
  add_test(NAME ${test} COMMAND ${GPUC_LIT} --verbose --show-unsupported --workers 1
                                ${CMAKE_CURRENT_BINARY_DIR}/${test})
  set_tests_properties(${test} PROPERTIES SKIP_REGULAR_EXPRESSION "Unsupported: 1" TIMEOUT 300)
endforeach()

# The quick tier is the unit tests, the tests of single passes, and these short ones of each part.
set(quick ${lit_tests})
list(FILTER quick INCLUDE REGEX "^(abi|tools)/|/(passes\\.test|alone\\.ll)$")
set_tests_properties(
  ${quick} builds/stored-code.test builds/stored-object.test codegen/analysis/generated-teams.test
  codegen/host/deferral/errors.cpp codegen/host/deferral/loops.cpp codegen/ir/abi-table.test
  codegen/lowering/checks.test codegen/tuning/tuning.test docs/tutorial.test driver/fat-binary.test
  driver/link/targets.test driver/plan.test driver/routes.test frontend/kernels/layouts.test
  runtime/devices/cuda/early-return.cpp runtime/devices/hip/transfers.cpp runtime/launch/teams.cpp
  runtime/lifetimes.cpp runtime/memory/memory.cpp runtime/streams/late-failures.test
  scripts/dependencies.test
  PROPERTIES LABELS quick)

# Never built: it puts lit's sources in compile_commands.json, for clang-tidy and editors.
list(FILTER lit_tests INCLUDE REGEX "\\.cpp$")
add_library(lit_sources OBJECT ${lit_tests})
target_include_directories(lit_sources PRIVATE ${PROJECT_SOURCE_DIR}/runtime/include)
