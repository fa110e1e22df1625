cmake_minimum_required(VERSION 3.24)
# The first macOS whose C++ library prints floats with std::to_chars is 13.3.
if(NOT DEFINED ENV{MACOSX_DEPLOYMENT_TARGET})
  set(CMAKE_OSX_DEPLOYMENT_TARGET 14.0 CACHE STRING "The oldest macOS to run on")
endif()
project(numkern VERSION 0.2.0 LANGUAGES CXX)

option(NUMKERN_PYTHON "Build the Python extension" OFF)
option(NUMKERN_TESTS "Build the C++ tests" OFF)
option(NUMKERN_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${NUMKERN_WERROR})

# Everything that ships lies in one folder, in the build tree as in the wheel.
set(NUMKERN_OUTPUT_DIR ${PROJECT_BINARY_DIR}/numkern)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${NUMKERN_OUTPUT_DIR})
if(WIN32)
  include(cmake/Windows.cmake)
endif()
if(APPLE)
  set(CMAKE_INSTALL_RPATH @loader_path)
else()
  set(CMAKE_INSTALL_RPATH $ORIGIN)
endif()
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
if(SKBUILD)
  set(NUMKERN_INSTALL_DIR numkern)
elseif(WIN32)
  include(GNUInstallDirs)
  # A program finds a DLL only beside itself or on PATH.
  set(NUMKERN_INSTALL_DIR ${CMAKE_INSTALL_BINDIR})
else()
  include(GNUInstallDirs)
  # A folder of its own, since the system may hold another wgpu-native.
  set(NUMKERN_INSTALL_DIR ${CMAKE_INSTALL_LIBDIR}/numkern)
endif()

include(cmake/BuildTime.cmake)
find_package(Threads REQUIRED)
include(cmake/Dependencies.cmake)

# Contraction is off so that a result never depends on where the compiler chose to fuse.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off
                    -fno-math-errno $<$<NOT:$<PLATFORM_ID:Darwin>>:-fno-semantic-interposition>)
include_directories(csrc)

add_library(numkern SHARED)
target_link_libraries(numkern PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
if(NOT APPLE AND NOT WIN32)
  # Calls within the library skip the procedure linkage table, which shows in a small call.
  target_link_options(numkern PRIVATE LINKER:-Bsymbolic-functions)
endif()
# The archive is Windows' import library, which no wheel needs.
install(TARGETS numkern EXPORT numkern LIBRARY DESTINATION ${NUMKERN_INSTALL_DIR}
        RUNTIME DESTINATION ${NUMKERN_INSTALL_DIR} ARCHIVE DESTINATION lib)
if(NOT SKBUILD OR NUMKERN_TESTS)
  include(cmake/Headers.cmake)
endif()
if(NOT SKBUILD)
  include(cmake/Package.cmake)
endif()

# Adds sources to the library as an object library of their own.
function(numkern_add_objects name)
  add_library(${name} OBJECT ${ARGN})
  numkern_compile_in_batches(${name} 0)
  target_sources(numkern PRIVATE $<TARGET_OBJECTS:${name}>)
endfunction()

# The same for a back end, whose symbols stay inside the library.
function(numkern_add_backend_objects name)
  numkern_add_objects(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET hidden)
endfunction()

add_subdirectory(csrc/core)
add_subdirectory(csrc/graph)
add_subdirectory(csrc/ops)
add_subdirectory(csrc/backends/gpu)
add_subdirectory(csrc/backends/cuda)
add_subdirectory(csrc/backends/wgpu)
# Last, so that the linker meets each inline function first in code built for the baseline.
add_subdirectory(csrc/backends/cpu)
add_subdirectory(bench)
if(NUMKERN_PYTHON)
  add_subdirectory(csrc/bindings)
endif()
if(NUMKERN_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
  add_subdirectory(tests/compatibility)
endif()
