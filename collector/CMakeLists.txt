find_path(CUPTI_INCLUDE cupti.h REQUIRED HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include extras/CUPTI/include)
find_path(CUDA_INCLUDE cuda.h REQUIRED HINTS ${CUPTI_INCLUDE} ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
find_library(CUPTI_LIBRARY cupti HINTS ${CUPTI_INCLUDE}/../lib ${CUPTI_INCLUDE}/../lib64)

# Headers only: libcupti is opened at run time, since the program may bring its own.
add_library(cupti_headers INTERFACE)
target_include_directories(cupti_headers SYSTEM INTERFACE ${CUPTI_INCLUDE} ${CUDA_INCLUDE} ${UTFCPP_INCLUDE})

add_subdirectory(shared)
add_subdirectory(in_process)
add_subdirectory(recorder)

# The copy of last resort, for a program that has no CUPTI on a machine that has no toolkit.
file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
if(CUPTI_LIBRARY)
  file(REAL_PATH ${CUPTI_LIBRARY} cupti_file)
  file(CREATE_LINK ${cupti_file} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libcupti.so SYMBOLIC)
endif()
# LD_PRELOAD names the library through $PLATFORM. These are cpu::kPlatformNames.
foreach(platform x86_64 haswell xeon_phi)
  file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${platform})
  file(CREATE_LINK ../libkernlane-preload.so ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${platform}/libkernlane-preload.so SYMBOLIC)
endforeach()
# The loader of a 32-bit child gets an empty library, or it would complain on the child's stderr.
set(empty_preload ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/i686/libkernlane-preload.so)
file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/i686)
add_custom_command(OUTPUT ${empty_preload}
                   COMMAND ${CMAKE_CXX_COMPILER} -m32 -shared -nostdlib -nostdinc -s -x c++ /dev/null -o ${empty_preload})
add_custom_target(empty_preload DEPENDS ${empty_preload})
add_dependencies(kernlane_preload empty_preload)
