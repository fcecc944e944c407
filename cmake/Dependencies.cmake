# What weft::weft needs. Both libraries are headers only, so a header is all that is looked for.

function(weft_use_headers variable header package)
  find_path(${variable} ${header})
  if(NOT ${variable})
    message(FATAL_ERROR "Weft needs <${header}>: install ${package}, or set ${variable}")
  endif()
  target_include_directories(weft SYSTEM INTERFACE $<BUILD_INTERFACE:${${variable}}>)
endfunction()

weft_use_headers(WEFT_HANA_INCLUDE_DIR boost/hana/basic_tuple.hpp "Boost 1.74 or later (libboost-dev)")
weft_use_headers(WEFT_XSIMD_INCLUDE_DIR xsimd/xsimd.hpp "xsimd 8.1 or later (libxsimd-dev)")

if(WEFT_OPENMP)
  find_package(OpenMP QUIET COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    target_link_libraries(weft INTERFACE OpenMP::OpenMP_CXX)
  else()
    message(STATUS "Weft: OpenMP was not found, so parallel loops will run serially")
  endif()
endif()
