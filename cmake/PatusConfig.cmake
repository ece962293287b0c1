# The CMake package of patus. Install patus, or point Patus_DIR at this folder, then:
#
#   find_package(Patus REQUIRED)
#   patus_add_stencil(<target> <file.stc> [ARCH <arch>] [TUNING <tuning.json>] [STRATEGY <name or file.stg>]
#                     [INCLUDE <functions.h>] [LAYOUT <file>] [OPTIONS <words for patus>...])
#
# Patus_EXECUTABLE is the program: by default the one that was built or installed with this file, or else the one on the PATH.
cmake_policy(VERSION 3.18...3.25)

find_program(Patus_EXECUTABLE patus HINTS "${CMAKE_CURRENT_LIST_DIR}/.." "${CMAKE_CURRENT_LIST_DIR}/../../../bin"
             DOC "The patus stencil compiler")
if(NOT EXISTS "${Patus_EXECUTABLE}")
    set(Patus_FOUND FALSE)
    set(Patus_NOT_FOUND_MESSAGE "The program patus was not found. Build it, or set Patus_EXECUTABLE to its path.")
    return()
endif()

# Kernels are C, whatever calls them.
enable_language(C)

# Runs patus while CMake configures, since only the stencil says which files there will be. CMake configures again when
# one of the `inputs` changes. Files that come out the same keep their dates, so they are not compiled again.
function(_patus_generate folder inputs words files_variable)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${Patus_EXECUTABLE}" ${inputs})
    set(fresh "${folder}.new")
    file(REMOVE_RECURSE "${fresh}")
    execute_process(COMMAND "${Patus_EXECUTABLE}" ${words} --generate=kernel "--outdir=${fresh}"
                    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" RESULT_VARIABLE status OUTPUT_QUIET)
    if(NOT status EQUAL 0)
        list(GET words 0 stencil)
        message(FATAL_ERROR "patus could not generate a kernel from ${stencil}")
    endif()
    file(STRINGS "${fresh}/patus-files.txt" files REGEX "^[^#]")
    file(MAKE_DIRECTORY "${folder}")
    execute_process(COMMAND "${CMAKE_COMMAND}" -E copy_if_different ${files} "${folder}" WORKING_DIRECTORY "${fresh}"
                    RESULT_VARIABLE status)
    file(REMOVE_RECURSE "${fresh}")
    if(NOT status EQUAL 0)
        message(FATAL_ERROR "could not write to ${folder}")
    endif()
    set(${files_variable} ${files} PARENT_SCOPE)
endfunction()

function(_patus_add_modules target folder)
    target_sources(${target} PRIVATE ${ARGN})
    set_target_properties(${target} PROPERTIES Fortran_MODULE_DIRECTORY "${folder}/${target}.modules")
    file(MAKE_DIRECTORY "${folder}/${target}.modules")
    target_include_directories(${target} PUBLIC "${folder}/${target}.modules")
endfunction()

function(_patus_add_fortran target folder files)
    list(FILTER files INCLUDE REGEX "_kernel\\.f90$")
    if(NOT files)
        return()
    endif()
    if(NOT TARGET patus_binding)
        add_library(patus_binding STATIC)
        set_target_properties(patus_binding PROPERTIES POSITION_INDEPENDENT_CODE ON)
        _patus_add_modules(patus_binding "${folder}" "${folder}/patus_binding.f90")
    endif()
    _patus_add_modules(${target} "${folder}" "${folder}/${files}")
    target_link_libraries(${target} PUBLIC patus_binding)
endfunction()

# Makes <target> a static library. What links to it can include "kernel.h" or "<target>/kernel.h" and, if the project has
# Fortran enabled, use the kernel's module.
function(patus_add_stencil target stencil)
    cmake_parse_arguments(PARSE_ARGV 2 given "" "ARCH;TUNING;STRATEGY;INCLUDE;LAYOUT" "OPTIONS")
    if(DEFINED given_UNPARSED_ARGUMENTS OR DEFINED given_KEYWORDS_MISSING_VALUES)
        message(FATAL_ERROR "patus_add_stencil: unknown word or missing value: "
                            "${given_UNPARSED_ARGUMENTS} ${given_KEYWORDS_MISSING_VALUES}")
    endif()
    get_filename_component(inputs "${stencil}" ABSOLUTE)
    set(words "${inputs}" ${given_OPTIONS})
    foreach(key ARCH TUNING STRATEGY INCLUDE LAYOUT)
        if(DEFINED given_${key})
            string(TOLOWER ${key} option)
            list(APPEND words "--${option}=${given_${key}}")
            get_filename_component(path "${given_${key}}" ABSOLUTE)
            if(NOT key STREQUAL "ARCH" AND EXISTS "${path}")
                list(APPEND inputs "${path}")
            endif()
        endif()
    endforeach()
    set(parent "${CMAKE_CURRENT_BINARY_DIR}/patus")
    set(folder "${parent}/${target}")
    _patus_generate("${folder}" "${inputs}" "${words}" files)

    get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
    set(source ${files})
    list(FILTER source INCLUDE REGEX "\\.cu?$")
    add_library(${target} STATIC "${folder}/${source}")
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_include_directories(${target} PUBLIC "${folder}" "${parent}")
    # The level at which kernels are tuned, even in a build that is not optimised.
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:C,CUDA>:-O2>)
    find_package(OpenMP REQUIRED COMPONENTS C)
    target_link_libraries(${target} PRIVATE OpenMP::OpenMP_C m)
    if(source MATCHES "\\.cu$")
        if(NOT "CUDA" IN_LIST languages)
            message(FATAL_ERROR "patus_add_stencil: ${target} is a CUDA kernel, so call enable_language(CUDA) first")
        endif()
        target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-ftz=true;-Xcompiler=-fopenmp>")
    elseif("patus_opencl.h" IN_LIST files)
        find_package(OpenCL REQUIRED)
        target_link_libraries(${target} PUBLIC OpenCL::OpenCL)
    endif()
    if("Fortran" IN_LIST languages)
        _patus_add_fortran(${target} "${folder}" "${files}")
    endif()
endfunction()
