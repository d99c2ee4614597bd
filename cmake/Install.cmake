# `cmake --install` and CPack. The tree can be moved, and needs only LLVM from outside it.
#
# The component `cuda` holds NVIDIA's files, which are not ours to pass on. Packages leave it out.

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME toolchain)

function(gpuc_is_in_checkout variable path)
  file(REAL_PATH ${path} path)
  file(REAL_PATH ${PROJECT_SOURCE_DIR} source)
  file(REAL_PATH ${PROJECT_BINARY_DIR} binary)
  cmake_path(IS_PREFIX source ${path} in_source)
  cmake_path(IS_PREFIX binary ${path} in_binary)
  if(in_binary)
    set(in_source TRUE)
  endif()
  set(${variable} ${in_source} PARENT_SCOPE)
endfunction()

# The tools that CMake looks for beside the compiler stay off the users' PATH this way.
set_target_properties(gpuc PROPERTIES INSTALL_RPATH ${GPUC_LLVM_LIB_DIR} BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS gpuc RUNTIME DESTINATION libexec)
install(PROGRAMS ${GPUC_SCANNER} DESTINATION libexec)
install(FILES ${GPUC_ARCHIVERS} DESTINATION libexec)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/links)
file(CREATE_LINK ../libexec/gpuc ${PROJECT_BINARY_DIR}/links/gpuc SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/links/gpuc DESTINATION bin)

install(DIRECTORY runtime/include/gpuc DESTINATION include FILES_MATCHING PATTERN *.hpp
        PATTERN *.h PATTERN execution)
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/ DESTINATION lib
        REGEX "/lib/(gpuc/cuda|gpuc/rocm|gpuc-test)$" EXCLUDE)
install(FILES docs/gpuc.1 DESTINATION share/man/man1)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE DESTINATION share/doc/gpuc)
install(DIRECTORY docs DESTINATION share/doc/gpuc FILES_MATCHING PATTERN *.md PATTERN *.svg
        PATTERN *.png)

gpuc_is_in_checkout(is_temporary ${GPUC_LLVM_LIB_DIR})
if(is_temporary)
  install(CODE [[message(WARNING "This gpuc uses the LLVM in its checkout, and stops working if "
                 "that is moved. docs/install.md says how to keep LLVM elsewhere.")]])
endif()

if(EXISTS ${GPUC_LIB_DIR}/rocm)
  # Where ROCm, conda-forge and Debian keep the licence, from each folder above the bitcode.
  set(licences)
  foreach(up ../.. ../../.. ../../../../../../..)
    set(doc ${GPUC_ROCM_DEVICE_LIBS}/${up}/share/doc)
    list(APPEND licences ${doc}/ROCm-Device-Libs ${doc}/rocm-device-libs)
  endforeach()
  find_file(GPUC_ROCM_LICENCE NAMES LICENSE.TXT copyright PATHS ${licences} NO_DEFAULT_PATH
            DOC "The licence of ROCm's device libraries")
  if(GPUC_ROCM_LICENCE)
    file(GLOB bitcode ${GPUC_ROCM_DEVICE_LIBS}/*.bc)
    install(FILES ${bitcode} ${GPUC_ROCM_LICENCE} DESTINATION lib/gpuc/rocm)
  else()
    install(CODE [[message(WARNING "ROCm's device libraries are left out, since their licence was "
                   "not found. Name it with -DGPUC_ROCM_LICENCE=FILE, or set ROCM_PATH for gpuc.")]])
  endif()
endif()

if(EXISTS ${GPUC_LIB_DIR}/cuda)
  gpuc_is_in_checkout(is_temporary ${GPUC_CUDA_PATH})
  if(is_temporary)
    # A link that an earlier installation has left would lead the copies into another CUDA.
    install(CODE [[file(REMOVE "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/gpuc/cuda")]] COMPONENT cuda)
    install(PROGRAMS ${GPUC_CUDA_PATH}/bin/ptxas DESTINATION lib/gpuc/cuda/bin COMPONENT cuda)
    install(FILES ${GPUC_CUDA_PATH}/nvvm/libdevice/libdevice.10.bc
            DESTINATION lib/gpuc/cuda/nvvm/libdevice COMPONENT cuda)
  else()
    install(CODE [[file(REMOVE_RECURSE "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/gpuc/cuda")]]
            COMPONENT cuda)
    install(FILES ${GPUC_LIB_DIR}/cuda DESTINATION lib/gpuc COMPONENT cuda)
  endif()
endif()

set(CPACK_GENERATOR TGZ)
if(GPUC_LLVM_LIB_DIR STREQUAL /usr/lib/llvm-22/lib)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} gpuc toolchain /)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME gpuc-${PROJECT_VERSION}-linux-x86_64)
set(CPACK_PACKAGE_CONTACT "The gpuc maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "C++ compiler that runs parallel loops on GPUs")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "gpuc takes clang++'s command line, and builds one executable that runs its
kernels on an NVIDIA GPU, an AMD GPU or the CPU. To compile for NVIDIA GPUs,
it also needs ptxas and libdevice from the CUDA toolkit.")
# dpkg-shlibdeps adds the libraries, but can miss libLLVM, which it finds through a link that another
# package owns. The others here are programs that gpuc and its companions start.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "clang-22, clang-tools-22, libllvm22, lld-22, llvm-22")
# The manual's first example links libpng.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libclang-rt-22-dev, libomp-22-dev, libpng-dev")
include(CPack)
