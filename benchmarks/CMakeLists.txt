add_executable(weft_accuracy accuracy.cpp)
target_include_directories(weft_accuracy PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(weft_accuracy PRIVATE weft_development weft::jit_compiled)

add_executable(weft_gradients gradients.cpp)
target_link_libraries(weft_gradients PRIVATE weft_development weft::jit_compiled)

add_executable(weft_gpu_resources gpu_resources.cpp)
target_link_libraries(weft_gpu_resources PRIVATE weft_development weft::cuda_compiled)

if(TARGET weft_openblas)
  add_executable(weft_contractions contractions.cpp)
  target_link_libraries(weft_contractions PRIVATE weft_development weft::jit_compiled weft_openblas)
endif()

find_package(benchmark QUIET)
find_path(WEFT_HALIDE_INCLUDE_DIR Halide.h PATH_SUFFIXES halide14)
find_library(WEFT_HALIDE_LIBRARY NAMES Halide14 Halide)
find_library(WEFT_ONEDNN_LIBRARY dnnl)
find_library(WEFT_LIBXSMM_LIBRARY xsmm)
if(NOT (benchmark_FOUND AND TARGET weft_openblas AND WEFT_EIGEN_INCLUDE_DIR AND WEFT_HALIDE_INCLUDE_DIR
        AND WEFT_HALIDE_LIBRARY AND WEFT_ONEDNN_LIBRARY AND WEFT_LIBXSMM_LIBRARY))
  message(STATUS "Weft: the benchmarks need Google Benchmark, OpenBLAS, oneDNN 2, Eigen, libxsmm "
                 "and Halide, and are left out")
  return()
endif()

file(GLOB peers CONFIGURE_DEPENDS peers/*.cpp)
add_executable(weft_benchmarks main.cpp workloads.cpp products.cpp networks.cpp streams.cpp
  lowering.cpp ${peers})
target_include_directories(weft_benchmarks PRIVATE
  . ${PROJECT_SOURCE_DIR}/examples ${PROJECT_SOURCE_DIR}/tests)
target_include_directories(weft_benchmarks SYSTEM PRIVATE
  ${WEFT_EIGEN_INCLUDE_DIR} ${WEFT_HALIDE_INCLUDE_DIR})
target_compile_definitions(weft_benchmarks PRIVATE WEFT_BENCHMARK_CXX="${CMAKE_CXX_COMPILER}")
target_link_libraries(weft_benchmarks PRIVATE weft_development weft::jit_compiled benchmark::benchmark
  ${WEFT_HALIDE_LIBRARY} ${WEFT_ONEDNN_LIBRARY} ${WEFT_LIBXSMM_LIBRARY} weft_openblas)

# g++ 12 finds an unset value in its own AVX-512 intrinsics, wherever Eigen calls them.
set_source_files_properties(peers/eigen.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)

add_executable(weft_tuning tuning/main.cpp tuning/peers.cpp workloads.cpp peers/halide.cpp
  peers/onednn.cpp peers/openblas.cpp)
target_include_directories(weft_tuning PRIVATE .)
target_include_directories(weft_tuning SYSTEM PRIVATE ${WEFT_HALIDE_INCLUDE_DIR})
target_compile_definitions(weft_tuning PRIVATE WEFT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(weft_tuning PRIVATE weft_development weft::tune_compiled ${WEFT_HALIDE_LIBRARY}
  ${WEFT_ONEDNN_LIBRARY} weft_openblas)

add_executable(weft_graphs graphs/main.cpp graphs/onednn.cpp)
target_include_directories(weft_graphs PRIVATE . ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(weft_graphs PRIVATE weft_development weft::graph_compiled ${WEFT_ONEDNN_LIBRARY})
