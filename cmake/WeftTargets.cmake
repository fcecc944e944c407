# Weft's targets and functions. A checkout and an installed package both define them from here, in
# the user's project, so they fit its compiler and its copies of the dependencies.

option(WEFT_OPENMP "Run parallel loops on OpenMP, if it is found" ON)
option(WEFT_SEPARATE_COMPILATION "Make weft::jit and its kin libraries that are compiled once" OFF)

include(${CMAKE_CURRENT_LIST_DIR}/WeftDispatch.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/WeftGenerate.cmake)

# Plans are lowered in constant evaluation, and a long pipeline outgrows the default limits.
set(WEFT_CONSTEXPR_FLAGS_GNU -fconstexpr-ops-limit=1073741824 -fconstexpr-depth=4096)
set(WEFT_CONSTEXPR_FLAGS_Clang -fconstexpr-steps=134217728 -fconstexpr-depth=1024)

# _weft_find_dependencies(RESULT [COMPONENT...]) sets RESULT to a message if weft::weft or one of the
# components lacks something. The dependencies are headers only, so a header is all that is sought.
function(_weft_find_dependencies result)
  set(missing "")
  if(NOT CMAKE_CXX_COMPILER_LOADED)
    set(missing "Weft needs C++: add CXX to the languages of the project. ")
  endif()
  macro(_weft_find_header variable header package is_needed)
    find_path(${variable} ${header})
    mark_as_advanced(${variable})
    if(NOT ${variable} AND "${is_needed}")
      string(APPEND missing "Weft needs <${header}>: install ${package}, or set ${variable}. ")
    endif()
  endmacro()
  foreach(component IN LISTS ARGN)
    if(component MATCHES "^(jit|cuda|tune|graph)(_compiled)?$")
      set(needs_json ON)
    elseif(component STREQUAL "dlpack")
      set(needs_dlpack ON)
    elseif(NOT component STREQUAL "weft")
      string(APPEND missing "Weft has no component ${component}. ")
    endif()
  endforeach()
  _weft_find_header(WEFT_HANA_INCLUDE_DIR boost/hana/basic_tuple.hpp
    "Boost 1.74 or later (libboost-dev)" ON)
  _weft_find_header(WEFT_XSIMD_INCLUDE_DIR xsimd/xsimd.hpp "xsimd 8.1 or later (libxsimd-dev)" ON)
  _weft_find_header(WEFT_JSON_INCLUDE_DIR nlohmann/json.hpp
    "nlohmann/json (nlohmann-json3-dev)" "${needs_json}")
  _weft_find_header(WEFT_DLPACK_INCLUDE_DIR dlpack/dlpack.h
    "DLPack 0.6 or later (libdlpack-dev)" "${needs_dlpack}")
  set(${result} "${missing}" PARENT_SCOPE)
endfunction()

# An imported target needs no export set, and the compiler does not warn about its headers. If one of
# the DIRECTORIES was not found, the header that needs it names the package.
function(_weft_add_headers name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "DIRECTORIES;LINK")
  add_library(weft::${name} INTERFACE IMPORTED GLOBAL)
  target_link_libraries(weft::${name} INTERFACE ${arg_LINK})
  list(FILTER arg_DIRECTORIES EXCLUDE REGEX "-NOTFOUND$")
  target_include_directories(weft::${name} SYSTEM INTERFACE ${arg_DIRECTORIES})
endfunction()

# A static library that is built only if something links it. Each of the PARTS is a source, and names
# the folders whose definitions it has. More sources would each compile the shared core again.
function(_weft_add_compiled name include_dir)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "PARTS;LINK")
  set(library weft_${name}_compiled)
  add_library(${library} STATIC EXCLUDE_FROM_ALL)
  add_library(weft::${name}_compiled ALIAS ${library})
  target_link_libraries(${library} PUBLIC ${arg_LINK})
  target_compile_definitions(${library} PUBLIC WEFT_SEPARATE_COMPILATION)
  set_target_properties(${library} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  foreach(part IN LISTS arg_PARTS)
    string(REPLACE "+" ";" patterns ${part})
    list(TRANSFORM patterns PREPEND "${include_dir}/weft/")
    list(TRANSFORM patterns APPEND /*.ipp)
    file(GLOB includes CONFIGURE_DEPENDS RELATIVE "${include_dir}" ${patterns})
    list(TRANSFORM includes REPLACE ".+" "#include <\\0>\n")
    string(JOIN "" text ${includes})
    string(MAKE_C_IDENTIFIER ${part} stem)
    set(source "${CMAKE_CURRENT_BINARY_DIR}/weft_sources/${stem}.cpp")
    file(CONFIGURE OUTPUT "${source}" CONTENT "${text}")
    target_sources(${library} PRIVATE "${source}")
  endforeach()
endfunction()

function(_weft_add_targets include_dir)
  _weft_add_headers(weft DIRECTORIES "${WEFT_HANA_INCLUDE_DIR}" "${WEFT_XSIMD_INCLUDE_DIR}")
  target_include_directories(weft::weft INTERFACE "${include_dir}")
  target_compile_features(weft::weft INTERFACE cxx_std_20)
  target_compile_options(weft::weft INTERFACE
    "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:${WEFT_CONSTEXPR_FLAGS_GNU}>"
    "$<$<COMPILE_LANG_AND_ID:CXX,Clang,AppleClang>:${WEFT_CONSTEXPR_FLAGS_Clang}>")
  if(MINGW)
    # Each inline function is a section, and an ordinary object file holds only 32,767.
    target_compile_options(weft::weft INTERFACE
      "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wa$<COMMA>-mbig-obj>")
  endif()

  set(CMAKE_FIND_PACKAGE_TARGETS_GLOBAL ON)
  if(WEFT_OPENMP)
    find_package(OpenMP QUIET COMPONENTS CXX)
    if(OpenMP_CXX_FOUND)
      target_link_libraries(weft::weft INTERFACE OpenMP::OpenMP_CXX)
    else()
      message(STATUS "Weft: OpenMP was not found, so parallel loops will run serially")
    endif()
  endif()
  find_package(Threads QUIET)

  _weft_add_headers(dlpack DIRECTORIES "${WEFT_DLPACK_INCLUDE_DIR}" LINK weft::weft)
  _weft_add_headers(detail_run_time DIRECTORIES "${WEFT_JSON_INCLUDE_DIR}"
    LINK weft::weft ${CMAKE_DL_LIBS} $<TARGET_NAME_IF_EXISTS:Threads::Threads>)

  _weft_add_compiled(jit "${include_dir}"
    PARTS module+text+emit pass runtime+runtime/interpret+runtime/jit+runtime/export+runtime/registry
    LINK weft::detail_run_time)
  _weft_add_compiled(cuda "${include_dir}" PARTS emit/cuda+runtime/cuda LINK weft::jit_compiled)
  _weft_add_compiled(tune "${include_dir}" PARTS tune+tune/model LINK weft::cuda_compiled)
  _weft_add_compiled(graph "${include_dir}" LINK weft::tune_compiled
    PARTS graph+graph/text graph/operators+graph/passes+graph/extend+graph/run)
  foreach(layer IN ITEMS jit cuda tune graph)
    if(WEFT_SEPARATE_COMPILATION)
      _weft_add_headers(${layer} LINK weft::${layer}_compiled)
    else()
      _weft_add_headers(${layer} LINK weft::detail_run_time)
    endif()
  endforeach()
endfunction()
