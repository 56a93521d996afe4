find_path(CUPTI_INCLUDE cupti.h REQUIRED HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include extras/CUPTI/include)
find_path(CUDA_INCLUDE cuda.h REQUIRED HINTS ${CUPTI_INCLUDE} ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
find_library(CUPTI_LIBRARY cupti HINTS ${CUPTI_INCLUDE}/../lib ${CUPTI_INCLUDE}/../lib64)

# Headers only: libcupti is opened at run time, since the program may bring its own.
add_library(cupti_headers INTERFACE)
target_include_directories(cupti_headers SYSTEM INTERFACE ${CUPTI_INCLUDE} ${CUDA_INCLUDE} ${UTFCPP_INCLUDE})

# What is loaded into the program needs glibc alone, and exports only what its exports.map lists.
foreach(name inject preload)
  add_library(kernlane_${name} MODULE)
  kernlane_sources(kernlane_${name} ${name} wire)
  set_target_properties(kernlane_${name} PROPERTIES UNITY_BUILD OFF)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/${name}/exports.map)
  set_target_properties(kernlane_${name} PROPERTIES OUTPUT_NAME kernlane-${name} LINK_DEPENDS ${exports} UNSANITIZED ON)
  target_link_libraries(kernlane_${name} PRIVATE cupti_headers Threads::Threads ${CMAKE_DL_LIBS})
  target_link_options(kernlane_${name} PRIVATE -static-libstdc++ -static-libgcc LINKER:--version-script=${exports}
                      LINKER:-z,nodelete LINKER:-z,defs LINKER:--gc-sections)
  add_dependencies(programs kernlane_${name})
endforeach()
kernlane_sources(kernlane_inject python torch)
kernlane_sources(kernlane_preload mpi)
target_sources(kernlane_inject PRIVATE ${PROJECT_SOURCE_DIR}/model/records/call_roles.cpp)
# It runs inside allocators and signal handlers, and cancelled threads unwind through it with the program's own unwinder.
target_compile_options(kernlane_preload PRIVATE -ftls-model=initial-exec -fno-exceptions -fasynchronous-unwind-tables
                       -fvisibility=hidden -U_FORTIFY_SOURCE)
target_link_options(kernlane_preload PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,now)

add_library(kernlane_gate MODULE gate/gate.cpp)
set_target_properties(kernlane_gate PROPERTIES OUTPUT_NAME kernlane-gate UNSANITIZED ON)
target_compile_options(kernlane_gate PRIVATE -fno-builtin -fno-stack-protector -fno-exceptions)
target_link_options(kernlane_gate PRIVATE -nostdlib LINKER:-z,defs LINKER:-z,nodelete)
add_dependencies(kernlane_inject kernlane_gate)

# The copy of last resort, for a program that has no CUPTI on a machine that has no toolkit.
if(CUPTI_LIBRARY)
  file(REAL_PATH ${CUPTI_LIBRARY} cupti_file)
  file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  file(CREATE_LINK ${cupti_file} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libcupti.so SYMBOLIC)
endif()

add_library(kernlane_recorder STATIC)
kernlane_sources(kernlane_recorder recorder python sampling kernels waits ranks remote control)
find_library(DW_LIBRARY dw REQUIRED)
find_library(ELF_LIBRARY elf REQUIRED)
target_link_libraries(kernlane_recorder PUBLIC kernlane_format cupti_headers Threads::Threads ${DW_LIBRARY} ${ELF_LIBRARY}
                      ${CMAKE_DL_LIBS})
kernlane_precompile(kernlane_recorder [["model/records/catalog.h"]])
set_target_properties(kernlane_recorder kernlane_inject kernlane_preload PROPERTIES UNITY_BUILD OFF)
