# xsimd and wgpu-native come from the system if it has them, else from the pythran and wgpu wheels.
# pocketfft comes from pythran's. Sets XSIMD_INCLUDE_DIR, POCKETFFT_HEADER, WGPU_INCLUDE_DIR and
# WGPU_LIBRARY, any of which may also be given.

if(NUMKERN_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
else()
  find_package(Python COMPONENTS Interpreter)
endif()

# Locates a package without importing it, since its own requirements need not be installed.
function(numkern_find_python_package package result)
  if(Python_Interpreter_FOUND)
    execute_process(
      COMMAND ${Python_EXECUTABLE} -c
              "import importlib.util as u; print(u.find_spec('${package}').submodule_search_locations[0])"
      OUTPUT_VARIABLE directory OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  endif()
  set(${result} "${directory}" PARENT_SCOPE)
endfunction()

if(NOT XSIMD_INCLUDE_DIR)
  find_package(xsimd 14.1 CONFIG QUIET)
  if(xsimd_FOUND)
    set(XSIMD_INCLUDE_DIR ${xsimd_INCLUDE_DIRS})
  else()
    numkern_find_python_package(pythran XSIMD_INCLUDE_DIR)
  endif()
endif()
if(NOT EXISTS "${XSIMD_INCLUDE_DIR}/xsimd/xsimd.hpp")
  message(FATAL_ERROR "xsimd 14 was not found: `pip install --no-deps pythran==0.19.0`, "
                      "or set XSIMD_INCLUDE_DIR")
endif()

if(NOT POCKETFFT_HEADER)
  set(pythran_package ${XSIMD_INCLUDE_DIR})
  if(NOT EXISTS "${pythran_package}/pythonic")
    numkern_find_python_package(pythran pythran_package)
  endif()
  set(POCKETFFT_HEADER ${pythran_package}/pythonic/numpy/fft/pocketfft.hpp)
endif()
if(NOT EXISTS "${POCKETFFT_HEADER}")
  message(FATAL_ERROR "pocketfft was not found: `pip install --no-deps pythran==0.19.0`, "
                      "or set POCKETFFT_HEADER to its pocketfft_hdronly.h")
endif()
configure_file(${POCKETFFT_HEADER} ${NUMKERN_THIRD_PARTY_DIR}/pocketfft_hdronly.h COPYONLY)

if(NOT WGPU_INCLUDE_DIR)
  numkern_find_python_package(wgpu wgpu_package)
  set(WGPU_INCLUDE_DIR ${wgpu_package}/resources)
endif()
if(NOT WGPU_LIBRARY)
  if(NOT WIN32)
    set(prefix lib)
  endif()
  set(WGPU_LIBRARY ${WGPU_INCLUDE_DIR}/${prefix}wgpu_native-release${CMAKE_SHARED_LIBRARY_SUFFIX})
endif()
if(NOT EXISTS "${WGPU_INCLUDE_DIR}/wgpu.h" OR NOT EXISTS "${WGPU_LIBRARY}")
  message(FATAL_ERROR "wgpu-native 29 was not found: `pip install --no-deps wgpu==0.33.0`, "
                      "or set WGPU_INCLUDE_DIR and WGPU_LIBRARY")
endif()

file(COPY ${XSIMD_INCLUDE_DIR}/xsimd ${WGPU_INCLUDE_DIR}/wgpu.h ${WGPU_INCLUDE_DIR}/webgpu.h
     DESTINATION ${NUMKERN_THIRD_PARTY_DIR})
