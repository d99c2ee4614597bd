# In the first two, every call must have kernels, and none may be declined when it is made to run.
gpuc_add_runtime_test(stdpar_test SOURCES numbers_test.cpp records_test.cpp iterators_test.cpp
                      FLAGS -Wno-deprecated-declarations)
gpuc_add_runtime_test(stdpar_host_test SOURCES strings_test.cpp host_test.cpp
                      FLAGS -Wno-deprecated-declarations)
set_source_files_properties(numbers_test.cpp records_test.cpp iterators_test.cpp
                            PROPERTIES GPUC_FLAGS -Werror=gpuc-host-fallback)
