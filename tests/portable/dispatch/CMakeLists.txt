# Ways in which wide instructions could reach the copy for an old processor. With STRAY, the library
# has a function that is not a template of the target, and must not build.
cmake_minimum_required(VERSION 3.25)
project(dispatch LANGUAGES CXX)
add_subdirectory(../../.. weft)

add_library(native INTERFACE)
target_compile_options(native INTERFACE -march=x86-64-v3)
weft_add_dispatched_library(copies SOURCES copy.cpp TARGETS avx2 sse2 LINK native)
target_compile_definitions(copies PRIVATE FACTOR=2 $<$<BOOL:${STRAY}>:STRAY>)

add_executable(leaks main.cpp)
target_link_libraries(leaks PRIVATE weft::weft $<TARGET_FILE:copies>)
add_dependencies(leaks copies)
