# What find_package(rowtree) reads. It defines the target rowtree::rowtree.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(ZLIB)
include(${CMAKE_CURRENT_LIST_DIR}/rowtree-targets.cmake)
