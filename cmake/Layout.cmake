# What lies beside the compiler, in the build tree and when it is installed: the vendors' libraries,
# and the files through which other build systems use gpuc. None of them names the prefix.

include(CMakePackageConfigHelpers)

# gpuc_link_vendor(<link> <folder> <file that the folder must hold>)
function(gpuc_link_vendor link folder proof)
  file(REMOVE ${GPUC_LIB_DIR}/${link})
  if(folder AND EXISTS ${folder}/${proof})
    file(CREATE_LINK ${folder} ${GPUC_LIB_DIR}/${link} SYMBOLIC)
  endif()
endfunction()
gpuc_link_vendor(cuda "${GPUC_CUDA_PATH}" bin/ptxas)
gpuc_link_vendor(rocm "${GPUC_ROCM_DEVICE_LIBS}" ocml.bc)

configure_file(packaging/exports.list ${GPUC_LIB_DIR}/exports.list COPYONLY)
configure_file(packaging/gpuc.pc.in lib/pkgconfig/gpuc.pc @ONLY)
configure_file(packaging/gpuc-config.cmake lib/cmake/gpuc/gpuc-config.cmake COPYONLY)
write_basic_package_version_file(lib/cmake/gpuc/gpuc-config-version.cmake
                                 COMPATIBILITY AnyNewerVersion)

# CMake takes gpuc for Clang, and first looks for Clang's tools under these names beside it.
string(REGEX MATCH "^[0-9]+\\.[0-9]+" release ${GPUC_LLVM_VERSION})
set(GPUC_SCANNER ${PROJECT_BINARY_DIR}/bin/clang-scan-deps-${release})
configure_file(packaging/clang-scan-deps.sh ${GPUC_SCANNER} @ONLY)
set(GPUC_ARCHIVERS)
foreach(tool llvm-ar llvm-ranlib)
  set(link ${PROJECT_BINARY_DIR}/bin/${tool}-${release})
  file(CREATE_LINK ${GPUC_LLVM_BIN_DIR}/${tool} ${link} SYMBOLIC)
  list(APPEND GPUC_ARCHIVERS ${link})
endforeach()
