set(baseline)
if(has_cuda)
  perf_add_cuda_object(baseline cuda_teams.cu)
endif()
gpuc_add_program(
  tiled
  SOURCES main.cpp gpuc_teams.cpp ../timing.cpp
  OUTPUT ${bin_dir}/teams
  FLAGS -O3 ${perf_archs} -DPERF_HAS_CUDA=${has_cuda}
  LINK ${baseline} ${cuda_libraries} -s)
add_custom_command(OUTPUT ${bin_dir}/teams APPEND DEPENDS ${baseline})
