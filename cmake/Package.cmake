# What `cmake --install` gives a C++ program: the headers, and a package for find_package(numkern).
include(CMakePackageConfigHelpers)

# Copies a header and all that it includes into the build tree's include/numkern, where their
# includes gain that prefix so that they cannot meet a program's own.
function(numkern_export_header source destination)
  get_property(exported GLOBAL PROPERTY NUMKERN_EXPORTED_HEADERS)
  if(source IN_LIST exported)
    return()
  endif()
  set_property(GLOBAL APPEND PROPERTY NUMKERN_EXPORTED_HEADERS ${source})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS csrc/${source})

  file(READ ${PROJECT_SOURCE_DIR}/csrc/${source} text)
  string(REGEX MATCHALL "#include \"[^\"]+" includes "${text}")
  string(REPLACE "#include \"" "#include \"numkern/" text "${text}")
  file(WRITE ${PROJECT_BINARY_DIR}/include/numkern/${destination} "${text}")
  list(TRANSFORM includes REPLACE "#include \"" "")
  foreach(header IN LISTS includes)
    numkern_export_header(${header} ${header})
  endforeach()
endfunction()

file(REMOVE_RECURSE ${PROJECT_BINARY_DIR}/include)
numkern_export_header(ops/numkern.h numkern.h)
install(DIRECTORY ${PROJECT_BINARY_DIR}/include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
target_include_directories(numkern INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(numkern INTERFACE cxx_std_20)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/numkern)
install(EXPORT numkern NAMESPACE numkern:: FILE numkern-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(numkern-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/numkern-config-version.cmake DESTINATION ${package_dir})
install(FILES THIRD_PARTY_NOTICES.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
