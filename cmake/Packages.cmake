# What lets others find an installed kerntap, and the .deb. pyproject.toml describes the wheel.
include(CMakePackageConfigHelpers)

set(config_dir "${CMAKE_INSTALL_LIBDIR}/cmake/kerntap")
install(EXPORT kerntap NAMESPACE kerntap:: FILE kerntap-config.cmake DESTINATION "${config_dir}")
# A program that builds with one release builds with every later one.
write_basic_package_version_file(kerntap-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/kerntap-config-version.cmake" DESTINATION "${config_dir}")

file(RELATIVE_PATH include_from_lib "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
function(kerntap_describe_for_pkg_config name description libraries)
  if(TARGET kerntap_${name})
    configure_file(cmake/kerntap.pc.in kerntap-${name}.pc @ONLY)
    install(FILES "${PROJECT_BINARY_DIR}/kerntap-${name}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
  endif()
endfunction()
kerntap_describe_for_pkg_config(trace "Marks for a program's own kernels" -lkerntap_trace)
kerntap_describe_for_pkg_config(model "Predictions from cost models" -lkerntap_model)
kerntap_describe_for_pkg_config(compute "Launches and fuses kernels" "-lkerntap_compute -lkerntap_trace")

install(FILES LICENSE NOTICE README.md CONTRIBUTING.md DESTINATION "${CMAKE_INSTALL_DOCDIR}")
install(DIRECTORY docs DESTINATION "${CMAKE_INSTALL_DOCDIR}")

# A wheel has the module in its own place. This is Debian's, under /usr.
if(KERNTAP_COMMAND AND NOT SKBUILD)
  set(module_dir lib/python3/dist-packages/kerntap)
  file(GLOB module CONFIGURE_DEPENDS python/kerntap/*.py python/kerntap/py.typed)
  foreach(file IN LISTS module)
    get_filename_component(name "${file}" NAME)
    configure_file("${file}" "${PROJECT_BINARY_DIR}/${module_dir}/${name}" COPYONLY)
  endforeach()
  install(FILES ${module} DESTINATION ${module_dir})
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The kerntap developers")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "It records the launches of an unmodified program, names the one that crashed,\nfits cost models and catches regressions. Its library launches and fuses kernels.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# CPack's own list would come with a warning for each tap, since those have no soname.
set(shlibs "")
foreach(library kerntap_compute kerntap_trace)
  if(TARGET ${library})
    string(APPEND shlibs "lib${library} $<TARGET_PROPERTY:${library},SOVERSION> kerntap (>= ${PROJECT_VERSION})\n")
  endif()
endforeach()
file(GENERATE OUTPUT deb/shlibs CONTENT "${shlibs}")
# These are loaded at run time, and only for call sites, arrays on the CPU, OpenCL and Python.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libdw1")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
  "libllvm19 | libllvm18 | libllvm15, ocl-icd-libopencl1, python3-numpy, python3-pandas")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA "${PROJECT_SOURCE_DIR}/cmake/deb/prerm" "${PROJECT_BINARY_DIR}/deb/shlibs")
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
