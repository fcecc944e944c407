# This program compiles a kernel for several instruction sets, and picks the best one at run time.
weft_add_dispatched_library(scaled_sums SOURCES scaled_sum.cpp TARGETS sse2 avx2 avx512
  LINK weft_development)

add_executable(example_dispatch main.cpp)
target_link_libraries(example_dispatch PRIVATE scaled_sums)
add_test(NAME example/dispatch COMMAND example_dispatch)
