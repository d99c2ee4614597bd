# Scan, sort and copy_if beside CUB and beside libstdc++ on TBB, where those can be built.
perf_add_cuda_library(cub_algorithms cub.cu)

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
  set(tbb_baseline LIBRARIES tbb_algorithms TBB::tbb)
else()
  message(STATUS "perf: no TBB, so the algorithms' CPU baseline is left out")
endif()

perf_add_benchmark(
  algorithms
  SOURCES main.cpp gpuc.cpp
  FLAGS -O3 -DPERF_HAS_TBB=${has_tbb}
  CUDA cub_algorithms perf_awake
  ${tbb_baseline})
