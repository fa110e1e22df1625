# A project of its own. Point CMAKE_PREFIX_PATH at where `cmake --install` put numkern.
cmake_minimum_required(VERSION 3.24)
project(fit_line LANGUAGES CXX)

find_package(numkern 0.1 REQUIRED)

add_executable(fit_line fit_line.cpp)
target_link_libraries(fit_line PRIVATE numkern::numkern)
