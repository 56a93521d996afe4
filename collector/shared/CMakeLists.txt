# What the program and the recorder both use.
kernlane_layer(kernlane_shared STATIC FOLDERS platform wire python)
target_link_libraries(kernlane_shared PUBLIC cupti_headers)

# The program has no sanitizer, so where the recorder has one, the program needs its own copy.
if(KERNLANE_SANITIZE)
  kernlane_layer(kernlane_shared_in_process STATIC FOLDERS platform wire python)
  target_link_libraries(kernlane_shared_in_process PUBLIC cupti_headers)
  set_target_properties(kernlane_shared_in_process PROPERTIES UNSANITIZED ON)
else()
  add_library(kernlane_shared_in_process ALIAS kernlane_shared)
endif()
