# gpuc_add_part(<target> STATIC|OBJECT [EXCLUDE <regex>] [PRECOMPILE <header>...])
#
# Makes a library of all C++ sources in the current folder and below it. Its symbols are hidden,
# because the runtime's parts are linked into users' programs.
function(gpuc_add_part target type)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" EXCLUDE PRECOMPILE)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  if(arg_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX "/(${arg_EXCLUDE})$")
  endif()
  add_library(${target} ${type} ${sources})
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden
                                             VISIBILITY_INLINES_HIDDEN ON)
  gpuc_precompile(${target} ${arg_PRECOMPILE})
endfunction()

# gpuc_precompile(<target> <header>...)
#
# Precompiles the standard headers that most files use, and the given ones. A file must still include
# what it needs: scripts/lint parses it without them.
function(gpuc_precompile target)
  set(headers algorithm array atomic chrono functional map memory mutex optional set span string
              vector ${ARGN})
  list(TRANSFORM headers REPLACE "(.+)" "<\\1>")
  target_precompile_headers(${target} PRIVATE ${headers})
endfunction()

# gpuc_compile_by_folder(<target>)
#
# Compiles each folder as one file, which saves loading Clang's headers and instantiating their
# templates for each source. Names in anonymous namespaces must then differ within a folder.
function(gpuc_compile_by_folder target)
  # Never built: it puts the single files in compile_commands.json, for clang-tidy and editors.
  add_library(${target}_files OBJECT EXCLUDE_FROM_ALL)
  foreach(property SOURCES COMPILE_DEFINITIONS LINK_LIBRARIES)
    get_property(value TARGET ${target} PROPERTY ${property})
    set_property(TARGET ${target}_files PROPERTY ${property} ${value})
  endforeach()
  get_property(sources TARGET ${target} PROPERTY SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_property(SOURCE ${source} TARGET_DIRECTORY ${target} PROPERTY UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP
                                             EXPORT_COMPILE_COMMANDS OFF)
endfunction()
