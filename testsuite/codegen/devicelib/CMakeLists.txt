# The device library's own algorithms need only real C functions, so the host can run them in place
# of its C library's. That tests them on a machine without a GPU.
add_library(devicelib_on_host OBJECT ${PROJECT_SOURCE_DIR}/codegen/devicelib/math/bessel.cpp
                                     ${PROJECT_SOURCE_DIR}/codegen/devicelib/math/complex.cpp)
target_compile_options(devicelib_on_host PRIVATE -ffreestanding -fno-builtin -ffp-contract=off)

add_executable(devicelib_test ../../programs/complex_test.cpp ../../programs/math_test.cpp)
target_compile_options(devicelib_test PRIVATE -O0)
target_include_directories(devicelib_test PRIVATE ${PROJECT_SOURCE_DIR}/runtime/include)
target_link_libraries(devicelib_test PRIVATE devicelib_on_host GTest::gtest_main)
add_dependencies(tests devicelib_test)
add_test(NAME devicelib_test COMMAND devicelib_test --gtest_brief=1
                                     --gtest_filter=Complex*:Arithmetic*:*/Jn:*/Yn)
