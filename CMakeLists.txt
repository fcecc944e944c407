cmake_minimum_required(VERSION 3.25)
project(weft VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "Tensor kernels, scheduled at compile time")

option(WEFT_OPENMP "Run parallel loops on OpenMP, if it is found" ON)
option(WEFT_BUILD_TESTS "Build Weft's tests" OFF)
option(WEFT_BUILD_EXAMPLES "Build Weft's examples" OFF)
option(WEFT_BUILD_BENCHMARKS "Build Weft's benchmarks" OFF)

add_library(weft INTERFACE)
add_library(weft::weft ALIAS weft)
target_compile_features(weft INTERFACE cxx_std_20)
target_include_directories(weft INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
include(cmake/Dependencies.cmake)

# Plans are lowered in constant evaluation, and a long pipeline outgrows the default limits.
set(WEFT_CONSTEXPR_FLAGS_GNU -fconstexpr-ops-limit=1073741824 -fconstexpr-depth=4096)
set(WEFT_CONSTEXPR_FLAGS_Clang -fconstexpr-steps=134217728 -fconstexpr-depth=1024)
target_compile_options(weft INTERFACE
  "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:${WEFT_CONSTEXPR_FLAGS_GNU}>"
  "$<$<COMPILE_LANG_AND_ID:CXX,Clang,AppleClang>:${WEFT_CONSTEXPR_FLAGS_Clang}>")

if(WEFT_BUILD_TESTS OR WEFT_BUILD_EXAMPLES OR WEFT_BUILD_BENCHMARKS)
  include(cmake/Development.cmake)
  enable_testing()
endif()
include(cmake/Jit.cmake)
include(cmake/WeftGenerate.cmake)

if(WEFT_BUILD_TESTS)
  add_subdirectory(tests)
endif()
if(WEFT_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(WEFT_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
if(WEFT_LINT)
  include(cmake/Lint.cmake)
endif()
