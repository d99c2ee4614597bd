set(twin)
if(has_cuda)
  perf_add_cuda_object(twin cuda_twin.cu)
endif()

gpuc_add_program(
  hydro
  SOURCES main.cpp checks.cpp exact.cpp ../timing.cpp simulate.cpp gas.cpp walls.cpp
          reconstruction.cpp fluxes.cpp
  OUTPUT ${bin_dir}/hydro
  FLAGS -O3 ${perf_archs} -DPERF_HAS_CUDA=${has_cuda}
  LINK ${twin} ${cuda_libraries} -s)
add_custom_command(OUTPUT ${bin_dir}/hydro APPEND DEPENDS ${twin})
