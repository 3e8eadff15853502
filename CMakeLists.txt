cmake_minimum_required(VERSION 3.24)
project(rankfill LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)  # LTO would make every rebuild a full one

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

option(RANKFILL_SANITIZE "Check addresses and undefined behaviour" OFF)
option(RANKFILL_OPENMP "Use OpenMP where the compiler has it" ON)
if(RANKFILL_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
endif()
if(NOT OpenMP_CXX_FOUND)
  message(WARNING "Building without OpenMP: rankfill will work, but on one thread.")
endif()

file(GLOB sources CONFIGURE_DEPENDS cpp/*/*.cpp)
file(GLOB bindings CONFIGURE_DEPENDS cpp/bindings/*.cpp)
list(REMOVE_ITEM sources ${bindings})

# The bindings are compiled as one file, since most of their time goes to pybind11's own templates.
list(TRANSFORM bindings REPLACE "(.+)" "#include \"\\1\"")
list(JOIN bindings "\n" includes)
set(bindings ${CMAKE_CURRENT_BINARY_DIR}/bindings.cpp)
file(CONFIGURE OUTPUT ${bindings} CONTENT "${includes}\n")

# Each instruction set is a module of its own. The linker keeps one copy of every template, so
# objects compiled with different flags must never meet.
function(add_kernels isa)
  pybind11_add_module(_${isa} MODULE ${bindings} ${sources})
  target_include_directories(_${isa} PRIVATE cpp)
  target_precompile_headers(_${isa} PRIVATE <Eigen/Core>)
  target_include_directories(_${isa} SYSTEM PRIVATE third_party/eigen)
  target_compile_definitions(_${isa} PRIVATE RANKFILL_MODULE=_${isa} EIGEN_DONT_PARALLELIZE
    RANKFILL_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
  target_compile_options(_${isa} PRIVATE ${ARGN})
  if(NOT MSVC)
    target_compile_options(_${isa} PRIVATE -Wall -Wextra -Wno-ignored-attributes
      -Wno-maybe-uninitialized -Wno-uninitialized -fno-math-errno)
  endif()
  if(RANKFILL_SANITIZE)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_compile_options(_${isa} PRIVATE ${sanitizers} -O1 -g1)
    target_link_options(_${isa} PRIVATE ${sanitizers})
  endif()
  if(OpenMP_CXX_FOUND)
    target_link_libraries(_${isa} PRIVATE OpenMP::OpenMP_CXX)
  endif()
  install(TARGETS _${isa} LIBRARY DESTINATION rankfill/kernels)
endfunction()

if(NOT MSVC)
  # Nothing in these is hot, and they are the slowest to compile.
  set_source_files_properties(${bindings} PROPERTIES COMPILE_OPTIONS -O1)
  set_source_files_properties(cpp/dense/eigenvalues.cpp PROPERTIES COMPILE_OPTIONS -O2)
  set_source_files_properties(${bindings} cpp/dense/eigenvalues.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
endif()

add_kernels(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  if(MSVC)
    add_kernels(avx2 /arch:AVX2)
    add_kernels(avx512 /arch:AVX512)
  else()
    add_kernels(avx2 -mavx2 -mfma)
    add_kernels(avx512 -mavx2 -mfma -mavx512f -mavx512dq -mavx512vl -mavx512bw)
  endif()
endif()
