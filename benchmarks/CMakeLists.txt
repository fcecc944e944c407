add_executable(weft_accuracy accuracy.cpp)
target_include_directories(weft_accuracy PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(weft_accuracy PRIVATE weft_development weft::jit_compiled)

find_package(benchmark QUIET)
if(NOT benchmark_FOUND OR NOT TARGET weft_openblas)
  message(STATUS "Weft: the benchmarks need Google Benchmark and OpenBLAS, and are left out")
  return()
endif()

add_executable(weft_benchmarks main.cpp gemm.cpp blur.cpp lowering.cpp)
target_include_directories(weft_benchmarks PRIVATE
  ${PROJECT_SOURCE_DIR}/examples ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(weft_benchmarks PRIVATE WEFT_BENCHMARK_CXX="${CMAKE_CXX_COMPILER}")
target_link_libraries(weft_benchmarks PRIVATE
  weft_development weft::jit_compiled weft_openblas benchmark::benchmark)
