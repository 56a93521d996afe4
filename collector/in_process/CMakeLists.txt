# What runs inside the user's program. It needs glibc alone, and exports only what an exports.map lets through.

# Each of its libraries has the layers in `layers`, which come in order from the lowest up.
function(in_process_library name)
  cmake_parse_arguments(PARSE_ARGV 1 "" "" "" "LAYERS;OPTIONS")
  set(below kernlane_base)
  foreach(layer ${_LAYERS})
    kernlane_layer(kernlane_${layer} OBJECT FOLDERS ${layer} USES ${below})
    list(APPEND below kernlane_${layer})
    target_compile_options(kernlane_${layer} PRIVATE ${_OPTIONS})
  endforeach()
  kernlane_layer(kernlane_${name} MODULE FOLDERS ${name} USES ${below})
  target_compile_options(kernlane_${name} PRIVATE ${_OPTIONS})
  set_target_properties(${below} kernlane_${name} PROPERTIES UNSANITIZED ON)

  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/${name}/exports.map)
  set_target_properties(kernlane_${name} PROPERTIES OUTPUT_NAME kernlane-${name} LINK_DEPENDS ${exports})
  target_link_libraries(kernlane_${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  target_link_options(kernlane_${name} PRIVATE -static-libgcc LINKER:--version-script=${exports} LINKER:-z,nodelete
                      LINKER:-z,defs LINKER:--gc-sections)
  add_dependencies(programs kernlane_${name})
endfunction()

# This code runs inside allocators and signal handlers, and cancelled threads unwind through it with the program's own
# unwinder.
set(interposing -fno-exceptions -fasynchronous-unwind-tables -fvisibility=hidden -U_FORTIFY_SOURCE -U_GLIBCXX_ASSERTIONS)

kernlane_layer(kernlane_base OBJECT FOLDERS base USES kernlane_shared_in_process)
target_compile_options(kernlane_base PRIVATE ${interposing})

# The C++ library is left out, so that whatever would allocate or throw cannot link.
in_process_library(preload LAYERS libc bindings stand_ins mpi OPTIONS ${interposing} -ftls-model=initial-exec)
target_link_options(kernlane_preload PRIVATE -nostdlib++ LINKER:--exclude-libs,ALL LINKER:-z,now)

in_process_library(inject LAYERS memory stacks cupti torch nvtx openmp)
target_sources(kernlane_cupti PRIVATE ${PROJECT_SOURCE_DIR}/model/records/call_roles.cpp)
target_link_options(kernlane_inject PRIVATE -static-libstdc++)

kernlane_layer(kernlane_nvtx_loader MODULE FOLDERS nvtx_loader USES kernlane_shared_in_process)
set_target_properties(kernlane_nvtx_loader PROPERTIES OUTPUT_NAME kernlane-nvtx UNSANITIZED ON)
target_compile_options(kernlane_nvtx_loader PRIVATE -O2 -fno-builtin -fno-stack-protector -fno-exceptions -U_GLIBCXX_ASSERTIONS)
target_link_options(kernlane_nvtx_loader PRIVATE -nostdlib LINKER:-z,defs LINKER:-z,nodelete)
add_dependencies(kernlane_inject kernlane_nvtx_loader)
