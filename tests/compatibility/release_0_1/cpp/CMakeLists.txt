# A project written for release 0.1. Point CMAKE_PREFIX_PATH at an installed numkern.
cmake_minimum_required(VERSION 3.24)
project(release_0_1 LANGUAGES CXX)

find_package(numkern 0.1 REQUIRED)

add_executable(program program.cpp)
target_link_libraries(program PRIVATE numkern::numkern)

# Each header must also compile as a file's only include.
file(STRINGS headers.txt headers REGEX "\\.h$")
foreach(header IN LISTS headers)
  file(CONFIGURE OUTPUT alone/${header}.cpp CONTENT "#include <${header}>\n")
  target_sources(program PRIVATE ${PROJECT_BINARY_DIR}/alone/${header}.cpp)
endforeach()
