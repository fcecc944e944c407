add_executable(weft_accuracy accuracy.cpp)
target_include_directories(weft_accuracy PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(weft_accuracy PRIVATE weft_development weft::jit_compiled)

add_executable(weft_gradients gradients.cpp)
target_link_libraries(weft_gradients PRIVATE weft_development weft::jit_compiled)

add_executable(weft_calls calls.cpp)
target_link_libraries(weft_calls PRIVATE weft_development weft::jit_compiled)

find_package(Threads REQUIRED)
foreach(program IN ITEMS race resources)
  add_executable(weft_gpu_${program} gpu/${program}.cpp)
  target_link_libraries(weft_gpu_${program} PRIVATE weft_development weft::cuda_compiled Threads::Threads)
  target_include_directories(weft_gpu_${program} PRIVATE .)
endforeach()

if(TARGET weft_openblas)
  add_executable(weft_contractions contractions.cpp)
  target_link_libraries(weft_contractions PRIVATE weft_development weft::jit_compiled weft_openblas)
endif()

add_executable(weft_vectorize vectorize/main.cpp vectorize/kernels.cpp)
target_include_directories(weft_vectorize PRIVATE .)
target_link_libraries(weft_vectorize PRIVATE weft_development weft::jit_compiled)

file(GLOB speed CONFIGURE_DEPENDS speed/*.cpp)
add_executable(weft_fuzz_speed ${speed})
target_include_directories(weft_fuzz_speed PRIVATE .)
target_link_libraries(weft_fuzz_speed PRIVATE weft_development weft::jit_compiled)
# At -O3, g++ 12 finds an overlap in every `"text" + std::string`.
target_compile_options(weft_fuzz_speed PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)

find_package(benchmark QUIET)
find_library(WEFT_LIBXSMM_LIBRARY xsmm)
if(NOT (benchmark_FOUND AND WEFT_LIBXSMM_LIBRARY AND TARGET weft_openblas AND TARGET weft_onednn
        AND TARGET weft_halide))
  message(STATUS "Weft: the benchmarks against peers are left out; ./dev bench installs the peers")
  return()
endif()

add_library(weft_contest INTERFACE)
target_include_directories(weft_contest INTERFACE . ${PROJECT_SOURCE_DIR}/examples)
target_compile_definitions(weft_contest INTERFACE WEFT_BENCHMARK_CXX="${CMAKE_CXX_COMPILER}")
target_link_libraries(weft_contest INTERFACE weft_development)

file(GLOB peers CONFIGURE_DEPENDS peers/*.cpp)
add_executable(weft_benchmarks main.cpp runner.cpp workloads.cpp products.cpp networks.cpp
  streams.cpp lowering.cpp ${peers})
target_include_directories(weft_benchmarks PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(weft_benchmarks PRIVATE weft_contest weft::jit_compiled benchmark::benchmark
  weft_halide weft_onednn weft_eigen ${WEFT_LIBXSMM_LIBRARY} weft_openblas)

# g++ 12 finds an unset value in its own AVX-512 intrinsics, wherever Eigen calls them.
set_source_files_properties(peers/eigen.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)

add_subdirectory(pixels)

add_executable(weft_pipelines pipelines/main.cpp pipelines/weft.cpp pipelines/halide.cpp runner.cpp)
target_link_libraries(weft_pipelines PRIVATE weft_contest weft::jit_compiled benchmark::benchmark
  weft_halide)
target_compile_definitions(weft_pipelines PRIVATE
  WEFT_HALIDE_PLUGINS="${WEFT_PEERS_DIR}/halide/halide/lib64")

add_executable(weft_tuning tuning/main.cpp tuning/peers.cpp workloads.cpp peers/halide.cpp
  peers/onednn.cpp peers/openblas.cpp)
target_compile_definitions(weft_tuning PRIVATE WEFT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(weft_tuning PRIVATE weft_contest weft::tune_compiled weft_halide weft_onednn
  weft_openblas)

add_executable(weft_graphs graphs/main.cpp graphs/onednn.cpp)
target_link_libraries(weft_graphs PRIVATE weft_contest weft::graph_compiled weft_onednn)
