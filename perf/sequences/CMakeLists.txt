perf_add_cuda_library(cuda_sequences cuda.cu)
perf_add_benchmark(sequences SOURCES main.cpp gpuc.cpp FLAGS -O3 CUDA cuda_sequences)
