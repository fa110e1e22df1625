# What `cmake --install` gives a C++ program: the headers, and a package for find_package(numkern).
include(CMakePackageConfigHelpers)

install(DIRECTORY ${NUMKERN_HEADERS_DIR}/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
target_include_directories(numkern INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(numkern INTERFACE cxx_std_20)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/numkern)
install(EXPORT numkern NAMESPACE numkern:: FILE numkern-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(numkern-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/numkern-config-version.cmake DESTINATION ${package_dir})
install(FILES THIRD_PARTY_NOTICES.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
