# Scan, sort and copy_if beside CUB and beside libstdc++ on TBB, where those can be built.
set(baselines)
set(libraries)

if(has_cuda)
  perf_add_cuda_object(cub cub.cu)
  perf_add_cuda_object(awake ../awake.cu)
  list(APPEND baselines ${cub} ${awake})
  list(APPEND libraries ${cuda_libraries})
endif()

set(has_tbb false)
find_package(TBB QUIET CONFIG)
if(TBB_FOUND)
  set(has_tbb true)
  add_library(tbb_algorithms STATIC tbb.cpp)
  # libstdc++ 12's parallel algorithms call functions that it has deprecated.
  target_compile_options(tbb_algorithms PRIVATE -O3 -fopenmp-simd -Wno-deprecated-declarations)
  target_link_libraries(tbb_algorithms PRIVATE TBB::tbb)
  # TBB has no static form, so it travels beside the executable, with the allocator that it loads.
  foreach(part IN ITEMS tbb tbbmalloc)
    add_custom_command(
      TARGET tbb_algorithms POST_BUILD
      COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:TBB::${part}>
              ${bin_dir}/$<TARGET_SONAME_FILE_NAME:TBB::${part}>
      VERBATIM)
  endforeach()
  list(APPEND baselines $<TARGET_FILE:tbb_algorithms>)
  list(APPEND libraries $<TARGET_FILE:TBB::tbb> "-Wl,-rpath,$ORIGIN")
else()
  message(STATUS "perf: no TBB, so the algorithms' CPU baseline is left out")
endif()

gpuc_add_program(
  algorithms
  SOURCES main.cpp gpuc.cpp
  OUTPUT ${bin_dir}/algorithms
  FLAGS -O3 ${perf_archs} -DPERF_HAS_CUDA=${has_cuda} -DPERF_HAS_TBB=${has_tbb}
  LINK ${baselines} ${libraries} -s)
add_custom_command(OUTPUT ${bin_dir}/algorithms APPEND DEPENDS ${baselines})
add_dependencies(perf algorithms_program)
