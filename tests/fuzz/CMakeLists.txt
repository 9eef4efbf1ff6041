file(GLOB targets CONFIGURE_DEPENDS *.cc)
add_library(fuzz_targets OBJECT ${targets})
target_link_libraries(fuzz_targets PUBLIC rowtree ZLIB::ZLIB)
target_include_directories(fuzz_targets INTERFACE .)
target_compile_options(fuzz_targets PRIVATE -O0)
target_precompile_headers(fuzz_targets PRIVATE ${standard_headers})

if(ROWTREE_FUZZ)
  # Only the library's coverage guides the fuzzer. Counting it keeps loops from being vectorised.
  target_compile_options(rowtree PRIVATE -fsanitize=fuzzer-no-link -Wno-pass-failed)
  add_executable(rowtree_fuzz)
  set_target_properties(rowtree_fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_link_libraries(rowtree_fuzz PRIVATE fuzz_targets -fsanitize=fuzzer)
endif()
if(ROWTREE_TESTS)
  # The C++ tests run every input in found/ again.
  target_link_libraries(rowtree_tests PRIVATE fuzz_targets)
endif()
