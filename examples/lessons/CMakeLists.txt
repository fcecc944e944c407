# The lessons of docs/tutorial.md. Each checks its own results, so each is also a test.
set(static_lessons 01_first_kernel 02_reductions 03_splits_and_vectors 04_placing_producers 05_gemm)
set(run_time_lessons 06_run_time_plans 07_gpu 08_tuning 09_graphs 10_explaining_speed)

foreach(name IN LISTS static_lessons run_time_lessons)
  add_executable(example_${name} ${name}.cpp)
  target_include_directories(example_${name} PRIVATE ..)
  target_link_libraries(example_${name} PRIVATE weft_development)
  add_test(NAME example/${name} COMMAND example_${name})
endforeach()

foreach(name IN LISTS run_time_lessons)
  target_link_libraries(example_${name} PRIVATE weft::jit_compiled Threads::Threads)
  # Their kernels are built as they run, so optimising the programs would only slow the build.
  target_compile_options(example_${name} PRIVATE -O0)
  set_tests_properties(example/${name} PROPERTIES
    ENVIRONMENT "WEFT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache")
endforeach()
target_link_libraries(example_07_gpu PRIVATE weft::cuda_compiled)
target_link_libraries(example_08_tuning PRIVATE weft::tune_compiled)
target_link_libraries(example_09_graphs PRIVATE weft::graph_compiled)

# Parsing the library is half of the cost of a lesson, so those with the same flags do it once.
function(weft_share_header header first)
  target_precompile_headers(example_${first} PRIVATE ${header} lesson.hpp)
  foreach(name IN LISTS ARGN)
    target_precompile_headers(example_${name} REUSE_FROM example_${first})
  endforeach()
endfunction()
weft_share_header(<weft/weft.hpp> ${static_lessons})
foreach(name IN LISTS static_lessons)  # g++ forgets the pragma for it in a precompiled header.
  target_compile_options(example_${name} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
endforeach()
weft_share_header(<weft/jit.hpp> ${run_time_lessons})
