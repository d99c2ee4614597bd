# Compiles the device library to lib/gpuc/<part>-<target>.bc.

set(common_flags -ffreestanding -fno-builtin -fno-math-errno -ffp-contract=off -fno-exceptions
                 -fno-strict-aliasing -nostdlibinc)
set(nvptx64_flags --target=nvptx64-nvidia-cuda -nogpulib -Xclang -target-feature -Xclang +ptx78
                  -march=sm_75)
set(amdgcn_flags --target=amdgcn-amd-amdhsa -nogpulib)
set(cpu_flags -fPIC)
set(GPUC_DEVICE_LIBRARIES)

# The loops are optimised only once a kernel is in them. Values that they pass on may have padding.
function(gpuc_add_device_library part target)
  set(modules)
  foreach(source IN LISTS ARGN)
    set(module ${CMAKE_CURRENT_BINARY_DIR}/${source}.${target}.bc)
    set(flags -std=c++20 -O2 ${GPUC_WARNINGS} ${common_flags} ${${target}_flags})
    if(NOT part STREQUAL math)
      list(APPEND flags -Xclang -disable-llvm-passes -Xclang -no-enable-noundef-analysis)
    endif()
    add_custom_command(
      OUTPUT ${module}
      COMMAND ${GPUC_CLANG} ${flags} -I${PROJECT_SOURCE_DIR} -MD -MF ${module}.d -emit-llvm -c
              ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${module}
      DEPENDS ${source}
      DEPFILE ${module}.d
      COMMENT "Compiling ${source} for ${target}"
      VERBATIM)
    list(APPEND modules ${module})
  endforeach()
  set(library ${GPUC_LIB_DIR}/${part}-${target}.bc)
  # What every kernel's copy of a loop would need is done here, once.
  set(clean_up)
  if(part STREQUAL loops)
    set(clean_up COMMAND ${GPUC_LLVM_BIN_DIR}/opt ${library} -o ${library}
                 "-passes=always-inline,function(sroa,simplifycfg,instsimplify),globaldce")
  endif()
  add_custom_command(
    OUTPUT ${library}
    COMMAND ${GPUC_LLVM_BIN_DIR}/llvm-link ${modules} -o ${library}
    ${clean_up}
    DEPENDS ${modules}
    COMMENT "Linking ${part}-${target}.bc"
    VERBATIM)
  set(GPUC_DEVICE_LIBRARIES ${GPUC_DEVICE_LIBRARIES} ${library} PARENT_SCOPE)
endfunction()

set(math_sources bessel.cpp complex.cpp int128.cpp math.cpp)
set(gpu_sources gpu_atomics.cpp gpu_loop.cpp gpu_reduce.cpp gpu_strides.cpp gpu_teams.cpp)
foreach(target nvptx64 amdgcn)
  gpuc_add_device_library(strings ${target} strings.cpp)
  gpuc_add_device_library(loops ${target} bins.cpp control.cpp ${gpu_sources})
  gpuc_add_device_library(math ${target} ${math_sources})
endforeach()
gpuc_add_device_library(strings cpu strings.cpp)
gpuc_add_device_library(loops cpu bins.cpp control.cpp cpu_loops.cpp)

add_custom_target(gpuc_device_libraries DEPENDS ${GPUC_DEVICE_LIBRARIES})
set(GPUC_DEVICE_LIBRARIES ${GPUC_DEVICE_LIBRARIES} PARENT_SCOPE)

# Never built: it puts the sources in compile_commands.json, for clang-tidy and editors.
add_library(gpuc_device_sources OBJECT EXCLUDE_FROM_ALL ${math_sources} bins.cpp control.cpp cpu_loops.cpp
                                                        ${gpu_sources} strings.cpp)
target_compile_options(gpuc_device_sources PRIVATE ${common_flags} ${amdgcn_flags})
