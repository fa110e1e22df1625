# A program for release 0.1, which must see the headers as they are installed, and not csrc/.
set_directory_properties(PROPERTIES INCLUDE_DIRECTORIES ${NUMKERN_HEADERS_DIR})
add_executable(test_release_0_1 release_0_1/cpp/program.cpp)
add_dependencies(test_release_0_1 numkern_headers)
target_link_libraries(test_release_0_1 PRIVATE numkern)
target_compile_options(test_release_0_1 PRIVATE -O0)
# It never changes, so clang-tidy is kept from it.
set_target_properties(test_release_0_1 PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_test(NAME release_0_1 COMMAND test_release_0_1)
