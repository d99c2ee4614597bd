# Puts ccache in front of the compiler where it is installed, unless another launcher has been named.
find_program(GPUC_CCACHE ccache DOC "The ccache that the build uses, or OFF")
if(GPUC_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  # ccache takes precompiled headers only with this sloppiness. In depend mode, a miss does not cost
  # an extra run of the preprocessor.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros CCACHE_DEPEND=1
                                  ${GPUC_CCACHE})
  # A precompiled header from the cache must stay valid when a header's time has changed.
  add_compile_options("$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endif()
