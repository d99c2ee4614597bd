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
