# A third of each small file's compile time is the same standard headers. ccache cannot share objects
# that were built with a precompiled header, so builds that use it go without.
if(CMAKE_CXX_COMPILER_LAUNCHER)
  return()
endif()

foreach(target numkern_core numkern_graph numkern_ops numkern_cuda numkern_wgpu numkern_cpu
               numkern_cpu_conv numkern-bench)
  target_precompile_headers(
    ${target} PRIVATE <algorithm> <array> <atomic> <cmath> <functional> <map> <memory> <mutex>
    <optional> <span> <string> <tuple> <unordered_map> <variant> <vector>)
endforeach()
