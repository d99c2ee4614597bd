set(stages ${bin_dir}/libhydro.so)
gpuc_add_program(
  perf_hydro_stages
  SOURCES scheme.cpp gas.cpp walls.cpp reconstruction.cpp fluxes.cpp
  OUTPUT ${stages}
  FLAGS ${perf_archs} -O3 -fPIC
  LINK -shared -Wl,-soname,libhydro.so -s)
add_library(hydro_stages SHARED IMPORTED)
set_target_properties(hydro_stages PROPERTIES IMPORTED_LOCATION ${stages})

perf_add_cuda_library(cuda_hydro cuda_twin.cu)
perf_add_benchmark(
  hydro
  SOURCES main.cpp checks.cpp exact.cpp simulate.cpp application.cpp
  FLAGS -O3
  CUDA cuda_hydro
  LIBRARIES hydro_stages)
add_dependencies(perf_hydro_program perf_hydro_stages_program)
