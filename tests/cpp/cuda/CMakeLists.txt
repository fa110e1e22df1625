# These need no GPU. They link the back end's objects, since the library hides its symbols.
numkern_find_python_package(nvidia nvidia_wheels)
cmake_path(GET nvidia_wheels PARENT_PATH site_packages)

function(numkern_add_cuda_test name)
  add_executable(test_cuda_${name} ${name}.cpp)
  target_link_libraries(test_cuda_${name} PRIVATE numkern_cuda numkern_gpu numkern_core
                                                  Threads::Threads ${CMAKE_DL_LIBS})
  add_test(NAME cuda_${name} COMMAND test_cuda_${name} ${ARGN})
  set_tests_properties(cuda_${name} PROPERTIES SKIP_REGULAR_EXPRESSION "^skipped: ")
endfunction()

numkern_add_cuda_test(disk_cache)
numkern_add_cuda_test(kernels_compile ${site_packages})
target_sources(test_cuda_kernels_compile PRIVATE kernel_cases.cpp)
numkern_add_cuda_test(launch_order)

set(headers ${nvidia_wheels}/cu13/include)
set(cudnn_headers ${nvidia_wheels}/cudnn/include)
if(EXISTS ${headers}/cuda.h AND EXISTS ${headers}/nvrtc.h AND EXISTS ${headers}/cublasLt.h
   AND EXISTS ${headers}/cufft.h AND EXISTS ${headers}/cusolverDn.h
   AND EXISTS ${headers}/crt/host_defines.h AND EXISTS ${cudnn_headers}/cudnn_graph.h)
  numkern_add_cuda_test(declarations)
  target_include_directories(test_cuda_declarations SYSTEM PRIVATE ${headers} ${cudnn_headers})
else()
  add_test(NAME cuda_declarations
           COMMAND ${CMAKE_COMMAND} -E echo "skipped: NVIDIA's headers are absent; pip install"
                   "nvidia-cuda-runtime nvidia-cuda-crt nvidia-cuda-nvrtc nvidia-cublas"
                   "nvidia-cudnn-cu13 nvidia-cufft nvidia-cusolver")
  set_tests_properties(cuda_declarations PROPERTIES SKIP_REGULAR_EXPRESSION "^skipped: ")
endif()
