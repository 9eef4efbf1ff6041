cmake_minimum_required(VERSION 3.21)
project(rowtree VERSION 0.1.0 LANGUAGES CXX)

option(ROWTREE_PYTHON "Build the Python extension" OFF)
option(ROWTREE_TESTS "Build the C++ tests and examples, with warnings as errors" OFF)
option(ROWTREE_QUICK "Build the bindings unoptimised and file by file, so that a change rebuilds quickly" OFF)
option(ROWTREE_FUZZ "Build the fuzzer, which needs Clang" OFF)
set(ROWTREE_SANITIZE "" CACHE STRING "A value for -fsanitize, such as thread")
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  set(ROWTREE_PLATFORM linux CACHE STRING "The platform layer: linux or posix")
else()
  set(ROWTREE_PLATFORM posix)
endif()

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -ftree-vectorize -DNDEBUG")
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(ROWTREE_TESTS)
  set(CMAKE_COMPILE_WARNING_AS_ERROR ON)
endif()
# Every CPU must compute the same values. Arm would fuse a multiplication with an addition, which
# rounds once where x86-64 rounds twice, and its char is unsigned.
add_compile_options(-ffp-contract=off -fsigned-char)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wunused-const-variable=1>)
# GCC 12 reports these inside the standard library and the intrinsics' headers.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-maybe-uninitialized>")
find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
  # With a base folder, copies of the source share their objects. Without the rest, ccache skips
  # whatever uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
      CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
  add_compile_options("$<IF:$<CXX_COMPILER_ID:GNU>,-fpch-preprocess,SHELL:-Xclang -fno-pch-timestamp>")
endif()
if(ROWTREE_SANITIZE)
  add_compile_options(-fsanitize=${ROWTREE_SANITIZE} -fno-sanitize-recover=all -O1 -g1)
  add_link_options(-fsanitize=${ROWTREE_SANITIZE})
  if(ROWTREE_SANITIZE MATCHES address AND NOT ROWTREE_FUZZ)
    add_compile_options(-O0)  # Optimising these checks takes far longer than the tests run.
  endif()
endif()

find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

# nlohmann-json's headers come from its Python package, or else from the system.
find_package(Python QUIET COMPONENTS Interpreter)
execute_process(COMMAND ${Python_EXECUTABLE} -c
                "import importlib.util as u; print(*u.find_spec('nlohmann_json').submodule_search_locations)"
                OUTPUT_VARIABLE json_package OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_path(JSON_INCLUDE_DIR nlohmann/json.hpp HINTS ${json_package}/include NO_CACHE REQUIRED)
# pip builds in a new environment each time, whose path would spoil ccache's keys.
file(COPY ${JSON_INCLUDE_DIR}/nlohmann DESTINATION json)

# Parsing the standard headers once more than halves a full build.
set(standard_headers <algorithm> <chrono> <condition_variable> <deque> <functional> <map> <memory>
    <mutex> <optional> <span> <string> <thread> <unordered_map> <vector>)

# Each folder of the library is compiled as one file, and so are the bindings and the tests. That
# makes a full build three times quicker.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/rowtree/*.cc)
list(FILTER sources EXCLUDE REGEX /rowtree/platform/[a-z]+.cc$)
list(APPEND sources ${PROJECT_SOURCE_DIR}/cpp/rowtree/platform/${ROWTREE_PLATFORM}.cc)
foreach(source ${sources})
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR}/cpp/rowtree)
  string(REPLACE / _ folder ${folder})
  set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${folder})
endforeach()
add_library(rowtree STATIC ${sources})
add_library(rowtree::rowtree ALIAS rowtree)
set_target_properties(rowtree PROPERTIES UNITY_BUILD_MODE GROUP)
target_compile_features(rowtree PUBLIC cxx_std_20)
target_include_directories(rowtree PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp>)
target_link_libraries(rowtree PUBLIC Threads::Threads PRIVATE ZLIB::ZLIB ${CMAKE_DL_LIBS})
target_include_directories(rowtree SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/json)
target_precompile_headers(rowtree PRIVATE ${standard_headers})

# To build without one of these libraries: -DROWTREE_zstd_LIBRARY=OFF.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS libraries.txt)
file(STRINGS libraries.txt libraries REGEX "^[a-z]")
foreach(line ${libraries})
  separate_arguments(fields UNIX_COMMAND ${line})
  list(POP_FRONT fields name header library package)
  find_path(ROWTREE_${name}_INCLUDE_DIR ${header})
  find_library(ROWTREE_${name}_LIBRARY ${library})
  if(ROWTREE_${name}_INCLUDE_DIR AND ROWTREE_${name}_LIBRARY)
    string(TOUPPER ROWTREE_HAS_${name} macro)
    target_compile_definitions(rowtree PRIVATE ${macro})
    target_include_directories(rowtree SYSTEM PRIVATE ${ROWTREE_${name}_INCLUDE_DIR})
    target_link_libraries(rowtree PRIVATE ${ROWTREE_${name}_LIBRARY})
    string(APPEND library_table "{\"${name}\",\"${package}\",true},")
  else()
    message(STATUS "Building without ${name}: install ${package} to have it")
    string(APPEND library_table "{\"${name}\",\"${package}\",false},")
  endif()
endforeach()
set_property(SOURCE cpp/rowtree/base/libraries.cc PROPERTY COMPILE_DEFINITIONS
             "ROWTREE_LIBRARIES=${library_table}")

if(NOT SKBUILD)
  include(GNUInstallDirs)
  include(CMakePackageConfigHelpers)
  set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/rowtree)
  install(TARGETS rowtree EXPORT rowtree-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(DIRECTORY cpp/rowtree TYPE INCLUDE FILES_MATCHING PATTERN *.h)
  install(EXPORT rowtree-targets NAMESPACE rowtree:: DESTINATION ${package_folder})
  write_basic_package_version_file(rowtree-config-version.cmake COMPATIBILITY SameMinorVersion)
  install(FILES cpp/rowtree-config.cmake ${PROJECT_BINARY_DIR}/rowtree-config-version.cmake
          DESTINATION ${package_folder})
endif()

if(ROWTREE_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module NumPy)
  if(NOT SKBUILD)
    execute_process(COMMAND ${Python_EXECUTABLE} -m pybind11 --cmakedir
                    OUTPUT_VARIABLE pybind11_DIR OUTPUT_STRIP_TRAILING_WHITESPACE)
  endif()
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB_RECURSE bindings CONFIGURE_DEPENDS bindings/*.cc)
  pybind11_add_module(_core NO_EXTRAS ${bindings})
  # It includes NumPy's headers in a way of its own.
  set_property(SOURCE bindings/runtime/numpy_api.cc PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
  target_include_directories(_core PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(_core PRIVATE rowtree Python::NumPy)
  if(CMAKE_EXECUTABLE_FORMAT STREQUAL ELF)
    target_link_options(_core PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/bindings/exports.map)
  endif()
  target_compile_definitions(_core PRIVATE ROWTREE_VERSION="${PROJECT_VERSION}")
  if(ROWTREE_QUICK)
    set_target_properties(_core PROPERTIES UNITY_BUILD OFF)
    target_compile_options(_core PRIVATE -O0)
    target_precompile_headers(_core PRIVATE <pybind11/pybind11.h> <pybind11/stl.h> ${standard_headers})
    include(CheckLinkerFlag)
    check_linker_flag(CXX -fuse-ld=gold ROWTREE_HAS_GOLD)
    target_link_options(_core PRIVATE $<$<BOOL:${ROWTREE_HAS_GOLD}>:-fuse-ld=gold>)
  endif()
  if(SKBUILD)
    install(TARGETS _core DESTINATION rowtree)
  else()
    set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_SOURCE_DIR}/python/rowtree)
  endif()
endif()

if(ROWTREE_TESTS)
  find_package(GTest REQUIRED)
  # The tests link it, so it is what the library finds under the driver's name.
  add_library(fake_cuda SHARED tests/support/native/fake_cuda.cc)
  set_target_properties(fake_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY fake)
  target_link_libraries(fake_cuda PRIVATE Threads::Threads)
  target_include_directories(fake_cuda INTERFACE tests/support/native)

  file(GLOB_RECURSE tests CONFIGURE_DEPENDS tests/cpp/*.cc)
  add_executable(rowtree_tests ${tests})
  target_include_directories(rowtree_tests PRIVATE tests/cpp)
  target_link_libraries(rowtree_tests PRIVATE rowtree fake_cuda GTest::gtest_main ZLIB::ZLIB)
  target_compile_options(rowtree_tests PRIVATE -O0)
  target_compile_definitions(rowtree_tests PRIVATE ROWTREE_SAMPLES="${PROJECT_SOURCE_DIR}/tests/samples"
                             ROWTREE_PLATFORM="${ROWTREE_PLATFORM}")

  file(GLOB examples CONFIGURE_DEPENDS examples/*.cc benchmarks/native/*.cc)
  foreach(example ${examples})
    get_filename_component(name ${example} NAME_WE)
    add_executable(${name} ${example})
    target_link_libraries(${name} PRIVATE rowtree)
  endforeach()
endif()

if(ROWTREE_TESTS OR ROWTREE_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
