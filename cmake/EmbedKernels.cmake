# Script: writes the kernel files under ROOT to OUTPUT as C++ {path, text} pairs.
file(GLOB_RECURSE paths RELATIVE ${ROOT} ${ROOT}/kernels_cuda/* ${ROOT}/kernels_wgsl/*)
set(entries "")
foreach(path IN LISTS paths)
  file(READ ${ROOT}/${path} source)
  string(APPEND entries "{\"${path}\", R\"kernel(${source})kernel\"sv},\n")
endforeach()
file(WRITE ${OUTPUT} "${entries}")
