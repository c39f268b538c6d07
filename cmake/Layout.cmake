# The build tree has the same shape as an installed one, and every part finds the others by a
# relative path, so both can be moved.
set(KERNTAP_PRIVATE_DIR "${CMAKE_INSTALL_LIBDIR}/kerntap")
file(RELATIVE_PATH KERNTAP_PRIVATE_FROM_BIN
  "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}/kerntap")

# Everything that is installed.
if(PROJECT_IS_TOP_LEVEL)
  add_custom_target(product)
endif()

# Builds `target` into `folder` of the build tree, and installs it there.
function(kerntap_place target folder)
  set_target_properties(${target} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}"
    ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}"
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}")
  if(PROJECT_IS_TOP_LEVEL)
    add_dependencies(product ${target})
  endif()
  install(TARGETS ${target} ${ARGN} DESTINATION "${folder}")
endfunction()

# Makes kerntap_`name` the library kerntap::`name` that users link to.
function(kerntap_publish name)
  add_library(kerntap::${name} ALIAS kerntap_${name})
  set_target_properties(kerntap_${name} PROPERTIES EXPORT_NAME ${name})
  target_include_directories(kerntap_${name} INTERFACE "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
  if(NOT PROJECT_IS_TOP_LEVEL AND NOT name STREQUAL "trace")
    set_target_properties(kerntap_${name} PROPERTIES EXCLUDE_FROM_ALL ON)
    set(optional OPTIONAL)
  endif()
  kerntap_place(kerntap_${name} ${CMAKE_INSTALL_LIBDIR} EXPORT kerntap ${optional})
endfunction()

# For a library that is loaded into other people's programs. It brings its own C++ runtime, exports
# only what the file `exports` lists, and is never unloaded.
function(kerntap_make_injectable target exports)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/src")
  target_link_options(${target} PRIVATE
    -static-libstdc++ -static-libgcc
    "LINKER:--version-script=${exports}"
    LINKER:--exclude-libs,ALL LINKER:--gc-sections LINKER:-z,nodelete LINKER:-z,defs)
  # Its code runs between a driver's calls, with cold caches, so every call and line saved counts.
  set_property(TARGET ${target} PROPERTY INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)
  target_compile_options(${target} PRIVATE -fno-plt)
  # By default GCC clears a struct with `rep stos`, which is slow to start.
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-mtune=znver2>")
  # tsan.supp goes by the caller's address, which a tail call would hide.
  target_compile_options(${target} PRIVATE -fno-optimize-sibling-calls)
  set_property(TARGET ${target} PROPERTY LINK_DEPENDS "${exports}")
endfunction()

# Most of a small file's time in the compiler goes to the libraries' headers, so they are compiled
# once for `target`: the standard ones that nearly all code uses, and any others that are given.
function(kerntap_precompile target)
  set(headers algorithm array atomic chrono deque filesystem functional future map memory mutex
    optional ranges set span string unordered_map variant vector ${ARGN})
  list(TRANSFORM headers REPLACE ".+" "$<$<COMPILE_LANGUAGE:CXX>:<\\0$<ANGLE-R>>")
  target_precompile_headers(${target} PRIVATE ${headers})
endfunction()

# With KERNTAP_BATCHES, the C++ files of each folder of `target` are compiled as one. Templates are
# then instantiated once for a folder. The files' private names must not collide.
function(kerntap_compile_in_batches target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${KERNTAP_BATCHES} UNITY_BUILD_MODE GROUP)
  get_target_property(files ${target} SOURCES)
  list(FILTER files INCLUDE REGEX "\\.cpp$")
  foreach(file IN LISTS files)
    get_filename_component(folder "./${file}" DIRECTORY)
    string(MAKE_C_IDENTIFIER "${folder}" group)
    set_source_files_properties("${file}" PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Sets `variable` to the source files in the given folders and their subfolders.
function(kerntap_sources variable)
  set(patterns)
  foreach(folder IN LISTS ARGN)
    list(APPEND patterns "${folder}/*.cpp" "${folder}/*.S")
  endforeach()
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" ${patterns})
  set(${variable} ${files} PARENT_SCOPE)
endfunction()
