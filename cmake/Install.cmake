# What `cmake --install` copies, and the packages that CPack makes of that. Nothing in them depends on
# this machine or its compiler, and they can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/weft)
configure_package_config_file(cmake/weftConfig.cmake.in weftConfig.cmake
  INSTALL_DESTINATION ${package_dir} PATH_VARS CMAKE_INSTALL_INCLUDEDIR
  NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
# Every release keeps all that the earlier ones had.
write_basic_package_version_file(weftConfigVersion.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)

block()
  file(RELATIVE_PATH prefix_from_pc_file "${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig" "${CMAKE_INSTALL_PREFIX}")
  string(REGEX REPLACE "/$" "" prefix_from_pc_file "${prefix_from_pc_file}")
  cmake_path(APPEND pc_include_dir "\${prefix}" "${CMAKE_INSTALL_INCLUDEDIR}")
  list(JOIN WEFT_CONSTEXPR_FLAGS_GNU " " gcc_flags)
  list(JOIN WEFT_CONSTEXPR_FLAGS_Clang " " clang_flags)
  configure_file(cmake/weft.pc.in weft.pc @ONLY)
endblock()

install(DIRECTORY include/weft TYPE INCLUDE)
install(FILES cmake/WeftDispatch.cmake cmake/WeftGenerate.cmake cmake/WeftIsolate.cmake
  cmake/WeftTargets.cmake ${PROJECT_BINARY_DIR}/weftConfig.cmake
  ${PROJECT_BINARY_DIR}/weftConfigVersion.cmake DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/weft.pc DESTINATION ${CMAKE_INSTALL_DATADIR}/pkgconfig)
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/weft)
install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/weft)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_PACKAGE_FILE_NAME weft-${PROJECT_VERSION})
  set(CPACK_PACKAGE_VENDOR "The Weft project")
  set(CPACK_PACKAGE_CONTACT "The Weft project")
  set(CPACK_PACKAGE_DESCRIPTION "A header-only C++20 library for writing fast tensor kernels.")
  set(CPACK_DEBIAN_PACKAGE_NAME libweft-dev)
  set(CPACK_DEBIAN_FILE_NAME libweft-dev_${PROJECT_VERSION}_all.deb)
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE all)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libboost-dev (>= 1.74), libxsimd-dev (>= 8.1)")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS nlohmann-json3-dev)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libdlpack-dev, libxgboost-dev")
  include(CPack)
endif()
