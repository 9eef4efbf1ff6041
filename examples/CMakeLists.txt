# A project of its own, which uses an installed rowtree: see docs/install.md.
cmake_minimum_required(VERSION 3.21)
project(count_tokens LANGUAGES CXX)

find_package(rowtree 0.1 REQUIRED)
add_executable(count_tokens count_tokens.cc)
target_link_libraries(count_tokens PRIVATE rowtree::rowtree)
