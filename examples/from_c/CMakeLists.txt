# A C program that calls a kernel which is generated at build time.
enable_language(C)

add_executable(blur_generator generator.cpp)
target_include_directories(blur_generator PRIVATE ..)
target_link_libraries(blur_generator PRIVATE weft::jit_compiled weft_development)

weft_add_generated_library(filters GENERATOR blur_generator)

add_executable(example_from_c main.c)
target_link_libraries(example_from_c PRIVATE filters)
target_compile_options(example_from_c PRIVATE -std=c99 -Wall -Wextra -Wpedantic ${weft_werror})
set_target_properties(example_from_c PROPERTIES LINKER_LANGUAGE C)
add_test(NAME example/from_c COMMAND example_from_c)
