perf_add_cuda_library(cuda_teams cuda_teams.cu)
perf_add_benchmark(teams SOURCES main.cpp gpuc_teams.cpp FLAGS -O3 CUDA cuda_teams)
