# Compiles SOURCE with COMPILER, and passes if that gives short errors with the expected words. These
# lines of the source say what to expect; with "g++ " or "clang " before the word, of one compiler.
#   // says: TEXT     the output has this text
#   // errors: N      there are this many errors, by default one
#   // flag: FLAG     the compiler needs this flag
set(most_lines_for_each 24)

list(GET COMPILER 0 program)
execute_process(COMMAND ${program} --version OUTPUT_VARIABLE version)
set(family "g[+][+]")
if(version MATCHES "clang")
  set(family clang)
endif()

function(read_lines word result)
  set(prefix "^// (${family} )?${word}: ")
  file(STRINGS ${SOURCE} lines REGEX ${prefix})
  list(TRANSFORM lines REPLACE ${prefix} "")
  set(${result} ${lines} PARENT_SCOPE)
endfunction()

read_lines(says expectations)
read_lines(errors expected_count)
read_lines(flag flags)
if(NOT expectations)
  message(FATAL_ERROR "the source has no says: line")
endif()
if(NOT expected_count)
  set(expected_count 1)
endif()

execute_process(COMMAND ${COMPILER} ${flags} ${SOURCE} RESULT_VARIABLE status ERROR_VARIABLE output)
if(status EQUAL 0)
  message(FATAL_ERROR "it compiled")
endif()

string(REGEX MATCHALL "\n" lines "${output}")
string(REGEX MATCHALL "error: " errors "${output}")
list(LENGTH lines line_count)
list(LENGTH errors error_count)
math(EXPR most_lines "${most_lines_for_each} * ${expected_count}")
if(line_count GREATER most_lines OR NOT error_count EQUAL expected_count)
  message(FATAL_ERROR "${error_count} errors in ${line_count} lines:\n${output}")
endif()

# Clang quotes a message in chunks.
string(REGEX REPLACE "\"}, (weft::detail::)?Says<[a-z0-9]+>{\"" "" joined "${output}")
foreach(text IN LISTS expectations)
  string(FIND "${joined}" "${text}" position)
  if(position EQUAL -1)
    message(FATAL_ERROR "\"${text}\" is not in:\n${output}")
  endif()
endforeach()
