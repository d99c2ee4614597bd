# Tests of the parts that need no compiler.
add_executable(unit_tests bundle_test.cpp pace_test.cpp ranges_test.cpp ranks_test.cpp
                          shapes_test.cpp solver_test.cpp)
target_link_libraries(unit_tests PRIVATE gpuc_runtime gpuc_bundler GTest::gtest_main)
add_dependencies(tests unit_tests)
add_test(NAME unit COMMAND unit_tests --gtest_brief=1)

add_subdirectory(back_ends)
