cmake_minimum_required(VERSION 3.18)
project(despeckle CXX)
set(CMAKE_CXX_STANDARD 17)
set(TUNING "" CACHE FILEPATH "A tuning record for the stencil")

find_package(Patus REQUIRED HINTS ../../cmake)
if(TUNING)
    patus_add_stencil(srad ../../stencils/srad.stc TUNING "${TUNING}")
else()
    patus_add_stencil(srad ../../stencils/srad.stc)
endif()

add_library(image image.cpp)
add_executable(despeckle main.cpp)
target_link_libraries(despeckle image srad)

add_executable(phantom phantom.cpp)
target_link_libraries(phantom image)

find_package(OpenMP REQUIRED)
add_executable(plain plain.cpp)
target_compile_options(plain PRIVATE -O3 -march=native)
target_link_libraries(plain image OpenMP::OpenMP_CXX)
