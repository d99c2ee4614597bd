# Stand-ins for the vendors' libraries. library.h says what they do and how tests steer them.
add_library(mock_card OBJECT card.cpp library.cpp stream.cpp)

function(add_mock vendor name version)
  add_library(mock_${vendor} SHARED ${ARGN} $<TARGET_OBJECTS:mock_card>)
  set_target_properties(
    mock_${vendor} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version}
                              LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/testsuite/mocks/${vendor})
endfunction()

add_mock(cuda cuda 1 cuda.cpp)
add_mock(hip amdhip64 6 hip.cpp code_object.cpp)
target_link_libraries(mock_hip PRIVATE gpuc_llvm)
set_target_properties(mock_card mock_cuda mock_hip PROPERTIES CXX_VISIBILITY_PRESET hidden)

# The runtime prefers HIP 7, and must not find a real one instead of the stand-in.
add_custom_command(
  TARGET mock_hip POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink libamdhip64.so.6
          $<TARGET_FILE_DIR:mock_hip>/libamdhip64.so.7)

add_custom_target(mocks)
add_dependencies(mocks mock_cuda mock_hip)
