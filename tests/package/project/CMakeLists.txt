# A user's project. WAY says how it gets Weft, and FROM where.
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX)

if(WAY STREQUAL "package")
  find_package(weft ${VERSION} REQUIRED ${COMPONENTS} PATHS ${FROM} NO_DEFAULT_PATH)
elseif(WAY STREQUAL "fetch")
  include(FetchContent)
  FetchContent_Declare(weft GIT_REPOSITORY ${FROM} GIT_TAG main)
  FetchContent_MakeAvailable(weft)
else()
  add_subdirectory(${FROM} weft)
endif()

add_executable(gemm gemm.cpp)
target_link_libraries(gemm PRIVATE weft::weft)

if(WITH_EVERY_HEADER)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI REQUIRED COMPONENTS CXX)
  add_executable(every_header first.cpp second.cpp)
  target_link_libraries(every_header PRIVATE weft::graph weft::dlpack MPI::MPI_CXX)
  target_precompile_headers(every_header PRIVATE every_header.hpp)
endif()

# A library of the user's can be exported with its need of Weft.
add_library(exported INTERFACE)
target_link_libraries(exported INTERFACE weft::weft)
install(TARGETS exported EXPORT user)
install(EXPORT user DESTINATION share)
