# These two have no static form that is small enough to travel, so the machine must have them.
find_library(GPUC_CUBLAS cublas PATHS ${cuda_root} NO_DEFAULT_PATH PATH_SUFFIXES lib64 lib)
find_library(GPUC_CUSPARSE cusparse PATHS ${cuda_root} NO_DEFAULT_PATH PATH_SUFFIXES lib64 lib)
set(libraries)
if(has_cuda AND GPUC_CUBLAS AND GPUC_CUSPARSE)
  cmake_path(GET GPUC_CUBLAS PARENT_PATH folder)
  set(libraries ${GPUC_CUBLAS} ${GPUC_CUSPARSE} -Wl,-rpath,${folder})
else()
  set(has_cuda false)
endif()

list(APPEND nvcc_flags --extended-lambda)
perf_add_cuda_library(cuda_experts cuda.cu)
add_library(experts_inputs STATIC inputs.cpp)
perf_add_benchmark(experts SOURCES main.cpp gpuc.cpp FLAGS ${one_kernel} CUDA cuda_experts
                   LIBRARIES experts_inputs LINK ${libraries})
