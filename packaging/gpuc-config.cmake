# find_package(gpuc) gives these. docs/builds.md has examples.
#
#   gpuc::compiler       the program
#   gpuc::headers        <gpuc/gpuc.hpp>; under another compiler, its kernels run serially
#   gpuc::runtime        the headers, and what a link of gpuc's objects needs
#   gpuc_target_sources  compiles some of a target's sources with gpuc
#   gpuc_link_kernels    lets those call [[gpuc::device]] functions in other files

cmake_policy(PUSH)
cmake_policy(VERSION 3.21)

if(NOT TARGET gpuc::compiler)
  # /lib is often a link to /usr/lib, and there is no /include.
  file(REAL_PATH "${CMAKE_CURRENT_LIST_DIR}" _gpuc_prefix)
  get_filename_component(_gpuc_prefix "${_gpuc_prefix}/../../.." ABSOLUTE)

  add_executable(gpuc::compiler IMPORTED)
  set_target_properties(gpuc::compiler PROPERTIES IMPORTED_LOCATION "${_gpuc_prefix}/bin/gpuc")

  add_library(gpuc::headers INTERFACE IMPORTED)
  target_include_directories(gpuc::headers INTERFACE "${_gpuc_prefix}/include")
  target_compile_features(gpuc::headers INTERFACE cxx_std_17)

  add_library(gpuc::runtime STATIC IMPORTED)
  set_target_properties(
    gpuc::runtime PROPERTIES IMPORTED_LOCATION "${_gpuc_prefix}/lib/gpuc/libgpuc_runtime.a"
                             IMPORTED_LINK_INTERFACE_LANGUAGES CXX)
  target_link_libraries(gpuc::runtime INTERFACE gpuc::headers dl -pthread)
  target_link_options(gpuc::runtime INTERFACE
                      "LINKER:--export-dynamic-symbol-list=${_gpuc_prefix}/lib/gpuc/exports.list")
  unset(_gpuc_prefix)
endif()

# The flags with which CMake compiles the target's own C++ sources, as generator expressions.
function(_gpuc_flags_of variable target)
  separate_arguments(flags UNIX_COMMAND "${CMAKE_CXX_FLAGS}")
  foreach(config IN LISTS CMAKE_CONFIGURATION_TYPES CMAKE_BUILD_TYPE)
    string(TOUPPER ${config} upper)
    separate_arguments(own UNIX_COMMAND "${CMAKE_CXX_FLAGS_${upper}}")
    list(JOIN own "$<SEMICOLON>" own)
    string(REPLACE "," "$<COMMA>" own "${own}")
    list(APPEND flags "$<$<CONFIG:${config}>:${own}>")
  endforeach()

  # Of several standards, the last counts.
  set(extensions "$<TARGET_PROPERTY:${target},CXX_EXTENSIONS>")
  set(dialect "$<IF:$<OR:$<STREQUAL:${extensions},>,$<BOOL:${extensions}>>,gnu,c>")
  foreach(year 17 20 23 26)
    set(is_wanted "$<STREQUAL:$<TARGET_PROPERTY:${target},CXX_STANDARD>,${year}>")
    # C++17 is the default, and a mere need for it must not undo a -std among the flags above.
    if(year GREATER 17)
      set(features "$<TARGET_PROPERTY:${target},COMPILE_FEATURES>")
      set(is_wanted "$<OR:${is_wanted},$<IN_LIST:cxx_std_${year},${features}>>")
    endif()
    list(APPEND flags "$<${is_wanted}:-std=${dialect}++${year}>")
  endforeach()

  # -I of one of the compiler's own folders is ignored, as it must be.
  set(folders "$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>")
  set(macros "$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>")
  list(APPEND flags "$<$<BOOL:${folders}>:-I$<JOIN:${folders},$<SEMICOLON>-I>>"
       "$<$<BOOL:${macros}>:-D$<JOIN:${macros},$<SEMICOLON>-D>>"
       "$<TARGET_PROPERTY:${target},COMPILE_OPTIONS>")
  set(${variable} "${flags}" PARENT_SCOPE)
endfunction()

# gpuc_target_sources(<target> SOURCES <file>... [OPTIONS <flag>...])
#
# Call it in the folder that defines the target.
function(gpuc_target_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;OPTIONS")
  if(NOT arg_SOURCES OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "Write gpuc_target_sources(<target> SOURCES <file>... [OPTIONS <flag>...])")
  endif()
  get_target_property(type ${target} TYPE)
  if(NOT type MATCHES "^(EXECUTABLE|(STATIC|SHARED|MODULE)_LIBRARY)$")
    message(FATAL_ERROR "gpuc_target_sources needs an executable or a static or shared library, "
                        "and '${target}' is of type ${type}")
  endif()

  _gpuc_flags_of(flags ${target})
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.gpuc/$<CONFIG>")
  foreach(source IN LISTS arg_SOURCES)
    get_filename_component(source "${source}" ABSOLUTE)
    get_filename_component(name "${source}" NAME)
    # Sources in two folders may have one name.
    string(MD5 hash "${source}")
    string(SUBSTRING ${hash} 0 8 hash)
    set(object "${folder}/${hash}-${name}.o")
    add_custom_command(
      OUTPUT "${object}"
      COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
      COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} "$<TARGET_FILE:gpuc::compiler>" -fPIC
              -Wno-unknown-warning-option ${flags} ${arg_OPTIONS} -MD -MF "${object}.d" -c
              "${source}" -o "${object}"
      DEPENDS "${source}" "$<TARGET_FILE:gpuc::compiler>"
      DEPFILE "${object}.d"
      COMMENT "Compiling ${name} with gpuc"
      COMMAND_EXPAND_LISTS VERBATIM)
    target_sources(${target} PRIVATE "${object}")
    set_property(TARGET ${target} APPEND PROPERTY GPUC_OBJECTS "${object}")
  endforeach()
  set_property(TARGET ${target} PROPERTY LINKER_LANGUAGE CXX)
  # target_link_libraries would bind the project to one of its two signatures.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES gpuc::runtime)
  if(type STREQUAL STATIC_LIBRARY)
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES $<LINK_ONLY:gpuc::runtime>)
  endif()
endfunction()

# gpuc_link_kernels(<target> [<static library>...])
#
# Call it in the folder that defines the target. The libraries are in the order of the link.
function(gpuc_link_kernels target)
  get_target_property(type ${target} TYPE)
  if(NOT type MATCHES "^(EXECUTABLE|(SHARED|MODULE)_LIBRARY)$")
    message(FATAL_ERROR "gpuc_link_kernels needs an executable or a shared library, and "
                        "'${target}' is of type ${type}")
  endif()
  # The other compiler's objects decide which members of the libraries are linked.
  set(inputs "$<TARGET_OBJECTS:${target}>" "$<GENEX_EVAL:$<TARGET_PROPERTY:${target},GPUC_OBJECTS>>")
  foreach(library IN LISTS ARGN)
    if(TARGET ${library})
      set(library "$<TARGET_FILE:${library}>")
    endif()
    list(APPEND inputs "${library}")
  endforeach()
  set(object "${CMAKE_CURRENT_BINARY_DIR}/${target}.kernels$<CONFIG>.o")
  add_custom_command(
    TARGET ${target} PRE_LINK
    COMMAND "$<TARGET_FILE:gpuc::compiler>" --link-kernels ${inputs} -o "${object}"
    # The linker lists it as an input, and one that is newer than the step's start would repeat that.
    COMMAND touch -r "$<TARGET_FILE:gpuc::compiler>" "${object}"
    COMMAND_EXPAND_LISTS VERBATIM)
  target_link_options(${target} PRIVATE "${object}")
endfunction()

cmake_policy(POP)
