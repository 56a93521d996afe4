find_package(CLI11 REQUIRED)

add_executable(kernlane)
kernlane_sources(kernlane cli)
target_link_libraries(kernlane PRIVATE kernlane_model CLI11::CLI11)
kernlane_precompile(kernlane <CLI/App.hpp> [["model/reports/reports.h"]])
# CLI11's own code is compiled once, in cli11.cpp.
target_compile_definitions(kernlane PRIVATE CLI11_COMPILE KERNLANE_COLLECTOR=$<BOOL:${KERNLANE_COLLECTOR}>)
add_dependencies(programs kernlane)
# Where its libraries lie once it has copied itself to another host.
set_target_properties(kernlane PROPERTIES BUILD_RPATH "$ORIGIN/../lib/kernlane/deps")
add_custom_command(TARGET kernlane POST_BUILD
                   COMMAND ${CMAKE_COMMAND} -E create_symlink kernlane ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/nvprof)
if(KERNLANE_COLLECTOR)
  target_link_libraries(kernlane PRIVATE kernlane_recorder)
  add_dependencies(kernlane kernlane_inject kernlane_preload)
endif()

if(KERNLANE_GUI)
  add_executable(kernlane-gui gui/main.cpp)
  target_link_libraries(kernlane-gui PRIVATE kernlane_views)
  add_dependencies(kernlane-gui kernlane)
  add_dependencies(programs kernlane-gui)
endif()
