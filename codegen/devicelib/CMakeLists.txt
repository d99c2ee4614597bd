# Compiles the device library to lib/gpuc/<part>-<target>.bc.

set(common_flags -ffreestanding -fno-builtin -fno-math-errno -ffp-contract=off -fno-exceptions
                 -fno-strict-aliasing -nostdlibinc)
set(here ${CMAKE_CURRENT_SOURCE_DIR})
# The include path chooses <block.h> for a GPU or for the CPU, and the vendor's own headers.
set(nvptx_flags --target=nvptx64-nvidia-cuda -nogpulib -Xclang -target-feature -Xclang +ptx78
                -march=sm_75 -I${here}/gpu -I${here}/nvptx)
set(amdgpu_flags --target=amdgcn-amd-amdhsa -nogpulib -I${here}/gpu -I${here}/amdgpu)
set(cpu_flags -fPIC -I${here}/cpu)
set(GPUC_DEVICE_LIBRARIES)

# The loops are optimised only once a kernel is in them. Values that they pass on may have padding.
function(gpuc_add_device_library part target)
  set(modules)
  foreach(source IN LISTS ARGN)
    string(REPLACE / - name ${source})
    set(module ${CMAKE_CURRENT_BINARY_DIR}/${name}.${target}.bc)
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

file(GLOB math_sources CONFIGURE_DEPENDS RELATIVE ${here} math/*.cpp)
file(GLOB gpu_sources CONFIGURE_DEPENDS RELATIVE ${here} gpu/*.cpp)
foreach(target nvptx amdgpu)
  file(GLOB ${target}_own CONFIGURE_DEPENDS RELATIVE ${here} ${target}/*.cpp)
  gpuc_add_device_library(strings ${target} characters.cpp strings.cpp)
  gpuc_add_device_library(loops ${target} bins.cpp control.cpp inspection.cpp ${gpu_sources}
                          ${${target}_own})
  gpuc_add_device_library(math ${target} ${math_sources})
endforeach()
gpuc_add_device_library(strings cpu characters.cpp strings.cpp)
gpuc_add_device_library(loops cpu bins.cpp control.cpp inspection.cpp cpu/loops.cpp)

add_custom_target(gpuc_device_libraries DEPENDS ${GPUC_DEVICE_LIBRARIES})
set(GPUC_DEVICE_LIBRARIES ${GPUC_DEVICE_LIBRARIES} PARENT_SCOPE)

# Never built: these put each source in compile_commands.json, for clang-tidy and editors.
set(nvptx_sources ${nvptx_own} ${math_sources})
set(amdgpu_sources ${amdgpu_own} ${gpu_sources})
set(cpu_sources cpu/loops.cpp bins.cpp characters.cpp control.cpp inspection.cpp strings.cpp)
foreach(target nvptx amdgpu cpu)
  add_library(gpuc_${target}_sources OBJECT EXCLUDE_FROM_ALL ${${target}_sources})
  string(JOIN " " flags ${common_flags} ${${target}_flags})
  set_target_properties(gpuc_${target}_sources PROPERTIES COMPILE_FLAGS "${flags}")
endforeach()
