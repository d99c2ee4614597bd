perf_add_cuda_library(cuda_hydro cuda_twin.cu)
perf_add_benchmark(
  hydro
  SOURCES main.cpp checks.cpp exact.cpp simulate.cpp gas.cpp walls.cpp reconstruction.cpp fluxes.cpp
  FLAGS -O3
  CUDA cuda_hydro)
