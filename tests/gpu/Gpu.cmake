# The GPU's tests, and what they run on.
option(WEFT_TEST_REAL_GPU "Have the tests and the fuzzer use a real GPU" OFF)

# An emulated GPU, behind the interfaces of NVIDIA's driver and NVRTC. Sanitizers cannot follow its
# fibers, and it runs the kernels, so it is optimised whatever the tree is.
find_package(Boost REQUIRED CONFIG COMPONENTS context)
file(GLOB emulator_sources CONFIGURE_DEPENDS emulator/*.cpp)
weft_unify(emulator_units emulator 10 ${emulator_sources})
add_library(emulator MODULE EXCLUDE_FROM_ALL ${emulator_units})
target_include_directories(emulator PRIVATE .)
target_compile_options(emulator PRIVATE -O1 -fno-sanitize=all)
target_link_options(emulator PRIVATE -fno-sanitize=all)
target_link_libraries(emulator PRIVATE weft_development Boost::context ${CMAKE_DL_LIBS})
target_compile_definitions(emulator PRIVATE
  WEFT_TEST_CXX="${CMAKE_CXX_COMPILER}" WEFT_SHIM="${CMAKE_CURRENT_SOURCE_DIR}/emulator/cuda_runtime.h")

add_library(on_gpu STATIC harness/on_gpu.cpp)
target_include_directories(on_gpu PUBLIC .)
target_link_libraries(on_gpu PUBLIC weft_development weft::cuda_compiled)
target_compile_options(on_gpu PRIVATE ${checker_flags})
if(NOT WEFT_TEST_REAL_GPU)
  target_compile_definitions(on_gpu PRIVATE WEFT_EMULATOR="$<TARGET_FILE:emulator>")
  add_dependencies(on_gpu emulator)
endif()

file(GLOB gpu_sources CONFIGURE_DEPENDS gpu/*.cpp)
find_path(WEFT_CUDA_INCLUDE_DIR cuda.h PATHS /usr/local/cuda/include)
if(NOT WEFT_CUDA_INCLUDE_DIR)
  list(FILTER gpu_sources EXCLUDE REGEX "(toolkit|cuda_header)_test")
endif()
if(WEFT_TEST_REAL_GPU)
  list(FILTER gpu_sources EXCLUDE REGEX "(emulated|cuda_header)_test")
endif()

if(has_gpu)
  weft_unify(gpu_units gpu 10 WRAP ${gpu_sources})
  weft_add_tests(gpu ${gpu_units})
  target_link_libraries(gpu_tests PRIVATE on_gpu Threads::Threads)
  target_compile_definitions(gpu_tests PRIVATE WEFT_CUDA_INCLUDE_DIR="${WEFT_CUDA_INCLUDE_DIR}")
  target_include_directories(gpu_tests PRIVATE ${PROJECT_SOURCE_DIR}/benchmarks)
  target_precompile_headers(gpu_tests REUSE_FROM harness)
endif()
