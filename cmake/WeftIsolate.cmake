# Run with cmake -P. Copies the object INPUT to OUTPUT, with SUFFIX added to the names of its inline
# functions, their groups and their virtual tables.
#
# A linker keeps any one copy of an inline function, such as a member of std::string. Were that the
# copy built for AVX-512, the whole program would need AVX-512. Variables keep their names, and so
# stay shared.
cmake_minimum_required(VERSION 3.25)

execute_process(COMMAND "${NM}" --defined-only --portability "${INPUT}"
  OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "\n(_Z[^ ]+ [Wn]|_ZT[VTC][^ ]+ V) " shared "\n${symbols}")
list(TRANSFORM shared REPLACE "\n([^ ]+) . " "\\1 \\1.${SUFFIX}\n")
list(REMOVE_DUPLICATES shared)
string(JOIN "" renames ${shared})
file(WRITE "${OUTPUT}.renames" "${renames}")
execute_process(COMMAND "${OBJCOPY}" "--redefine-syms=${OUTPUT}.renames" "${INPUT}" "${OUTPUT}"
  COMMAND_ERROR_IS_FATAL ANY)
