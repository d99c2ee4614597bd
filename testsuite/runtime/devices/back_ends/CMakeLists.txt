# The back ends, below the launcher: on the stand-in libraries, and on any card here.
add_executable(device_tests streams_test.cpp transfers_test.cpp)
target_link_libraries(device_tests PRIVATE gpuc_runtime GTest::gtest_main ${CMAKE_DL_LIBS})
# Beside the run-time tests, so that scripts/pack takes it along.
set_target_properties(device_tests PROPERTIES OUTPUT_NAME back_ends_test
                                              RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/testsuite/bin)
add_dependencies(test_programs device_tests)

function(add_device_test name)
  add_test(NAME back_ends_test:${name} COMMAND device_tests --gtest_brief=1)
  set_tests_properties(back_ends_test:${name} PROPERTIES ENVIRONMENT "${ARGN}" TIMEOUT 300)
endfunction()

add_device_test(cpu-isolated GPUC_DEVICE=cpu-isolated)
foreach(vendor cuda hip)
  # The second card is not the one that a new thread is bound to.
  string(TOUPPER ${vendor} title)
  add_device_test(
    mock-${vendor} GPUC_DEVICE=${vendor}:1 GPUC_MOCK_${title}_DEVICES=2 GPUC_THREADS=4
    LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/testsuite/mocks/${vendor})
endforeach()
if(EXISTS /dev/nvidia0 OR EXISTS /dev/kfd)
  add_device_test(card GPUC_DEVICE=)
endif()
