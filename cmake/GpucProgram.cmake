# GPUC_INSTALLED_ARCHS holds one GPU of each vendor whose libraries were found. GPUC_CHECKED_ARCHS
# is the value of --offload-arch for programs that tests run: those GPUs, and any card here.
set(GPUC_TEST_ARCHS "" CACHE STRING "The GPUs that run-time tests are built for; empty for a default")
set(GPUC_INSTALLED_ARCHS)
if(EXISTS ${GPUC_CUDA_PATH}/bin/ptxas)
  list(APPEND GPUC_INSTALLED_ARCHS sm_90)
endif()
if(EXISTS ${GPUC_ROCM_DEVICE_LIBS}/ocml.bc)
  list(APPEND GPUC_INSTALLED_ARCHS gfx942)
endif()
string(JOIN , GPUC_CHECKED_ARCHS none ${GPUC_INSTALLED_ARCHS})
if(GPUC_TEST_ARCHS)
  set(GPUC_CHECKED_ARCHS ${GPUC_TEST_ARCHS})
elseif(EXISTS /dev/nvidia0 OR EXISTS /dev/kfd)
  string(APPEND GPUC_CHECKED_ARCHS ,native)
endif()

# gpuc_add_program(<target> SOURCES <file>... [OUTPUT <path>] [FLAGS <flag>...]
#                  [LIBRARIES <target>...] [LINK <argument>...])
#
# Builds a program with the gpuc of this build tree. OUTPUT defaults to <target> in the current
# binary folder, and the CMake target is <target>_program. A source's property GPUC_FLAGS adds flags
# for it alone. The sources also enter compile_commands.json, for clang-tidy and editors.
function(gpuc_add_program target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" OUTPUT "SOURCES;FLAGS;LIBRARIES;LINK")
  if(NOT arg_OUTPUT)
    set(arg_OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/${target})
  endif()
  get_filename_component(output_dir ${arg_OUTPUT} DIRECTORY)
  set(object_dir ${CMAKE_CURRENT_BINARY_DIR}/${target}.objects)
  file(MAKE_DIRECTORY ${output_dir} ${object_dir})

  set(objects)
  foreach(source IN LISTS arg_SOURCES)
    get_filename_component(source ${source} ABSOLUTE)
    get_filename_component(name ${source} NAME)
    set(object ${object_dir}/${name}.o)
    get_property(own_flags SOURCE ${source} PROPERTY GPUC_FLAGS)
    add_custom_command(
      OUTPUT ${object}
      COMMAND gpuc -std=c++20 -O2 ${GPUC_WARNINGS} -I${PROJECT_SOURCE_DIR} ${arg_FLAGS} ${own_flags}
              -MD -MF ${object}.d -c ${source} -o ${object}
      DEPENDS ${source} gpuc gpuc_headers gpuc_device_libraries ${GPUC_DEVICE_LIBRARIES}
      DEPFILE ${object}.d
      COMMENT "Compiling ${name} with gpuc"
      VERBATIM)
    list(APPEND objects ${object})
  endforeach()
  list(TRANSFORM arg_LIBRARIES REPLACE "(.+)" "$<TARGET_FILE:\\1>" OUTPUT_VARIABLE libraries)
  add_custom_command(
    OUTPUT ${arg_OUTPUT}
    COMMAND gpuc ${objects} ${libraries} ${arg_LINK} -o ${arg_OUTPUT}
    DEPENDS ${objects} ${libraries} gpuc_runtime
    COMMENT "Linking ${target} with gpuc"
    VERBATIM)
  add_custom_target(${target}_program DEPENDS ${arg_OUTPUT})

  add_library(${target}_serial OBJECT EXCLUDE_FROM_ALL ${arg_SOURCES})
  target_include_directories(${target}_serial PRIVATE ${PROJECT_SOURCE_DIR}/runtime/include)
  list(FILTER arg_FLAGS EXCLUDE REGEX "^--offload-arch=|gpuc-fuse$")
  target_compile_options(${target}_serial PRIVATE ${arg_FLAGS})
endfunction()
