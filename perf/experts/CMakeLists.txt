perf_add_cuda_library(cuda_experts cuda.cu)
add_library(experts_inputs STATIC inputs.cpp)
perf_add_benchmark(experts SOURCES main.cpp gpuc.cpp FLAGS ${one_kernel} CUDA cuda_experts
                   LIBRARIES experts_inputs LINK ${cuda_libraries})
