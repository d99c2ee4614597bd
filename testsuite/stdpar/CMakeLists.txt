set(on_device numbers_test.cpp records_test.cpp iterators_test.cpp)
# libstdc++ 12's own stable_sort calls a function that it has deprecated.
gpuc_add_runtime_test(stdpar_test SOURCES ${on_device} FLAGS -Wno-deprecated-declarations
                      SETTINGS GPUC_OFFLOAD=always GPUC_REPORT=1)
gpuc_add_runtime_test(stdpar_host_test SOURCES strings_test.cpp host_test.cpp
                      FLAGS -Wno-deprecated-declarations SETTINGS GPUC_OFFLOAD=always)
foreach(device cpu cpu-isolated cuda hip)
  set_tests_properties(stdpar_test:${device} PROPERTIES FAIL_REGULAR_EXPRESSION
                                                        "standard algorithms on the host")
endforeach()

foreach(name stdpar_test stdpar_host_test)
  add_test(NAME ${name}:auto COMMAND ${PROJECT_BINARY_DIR}/testsuite/bin/${name} --gtest_brief=1)
  set_tests_properties(${name}:auto PROPERTIES ENVIRONMENT GPUC_DEVICE=cpu-isolated TIMEOUT 300)
  # clang-tidy then sees the headers that gpuc would use.
  target_compile_definitions(${name}_serial PRIVATE __GPUC__=1)
  target_include_directories(${name}_serial PRIVATE ${PROJECT_SOURCE_DIR}/runtime/include/gpuc/overlay)
endforeach()
