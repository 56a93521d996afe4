find_package(GTest REQUIRED)
find_package(benchmark REQUIRED)

add_library(kernlane_synthetic STATIC bench/synthetic_trace.cpp)
target_link_libraries(kernlane_synthetic PUBLIC kernlane_model)
add_executable(kernlane-synth bench/synth_main.cpp)
target_link_libraries(kernlane-synth PRIVATE kernlane_synthetic)
add_dependencies(programs kernlane-synth)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(model_bench bench/model_bench.cpp)
target_link_libraries(model_bench PRIVATE kernlane_model benchmark::benchmark)

add_library(test_support STATIC)
kernlane_sources(test_support support)
target_link_libraries(test_support PUBLIC kernlane_synthetic GTest::gtest GTest::gmock)
target_compile_definitions(test_support PUBLIC SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" BUILD_FOLDER="${PROJECT_BINARY_DIR}")
# Tests spend their time in the product, and compile three times faster like this.
target_compile_options(test_support PUBLIC -O0)

function(kernlane_tests folder)
  add_executable(${folder}_tests)
  kernlane_sources(${folder}_tests ${folder})
  target_link_libraries(${folder}_tests PRIVATE test_support ${ARGN})
  target_precompile_headers(${folder}_tests PRIVATE ${KERNLANE_COMMON_HEADERS} <gmock/gmock.h>)
  add_dependencies(${folder}_tests kernlane)
  gtest_discover_tests(${folder}_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 240)
endfunction()

include(GoogleTest)
kernlane_tests(model GTest::gtest_main)
kernlane_tests(cli GTest::gtest_main)

if(KERNLANE_COLLECTOR)
  add_library(fake_cupti SHARED programs/fake_cupti.cpp)
  set_target_properties(fake_cupti PROPERTIES OUTPUT_NAME cupti-double)
  target_link_libraries(fake_cupti PUBLIC cupti_headers)
  add_library(sshd_user MODULE programs/sshd_user.cpp)
  foreach(name cuda_program nvtx_program cpu_program)
    add_executable(${name} programs/${name}.cpp)
    target_link_libraries(${name} PRIVATE cupti_headers Threads::Threads ${CMAKE_DL_LIBS})
  endforeach()
  target_link_libraries(cuda_program PRIVATE fake_cupti)
  target_compile_options(cpu_program PRIVATE -O2 -g -fno-sanitize=all)
  # Compiled only so that it is checked: tests/gpu builds its own, against a real driver.
  add_library(driver_api OBJECT gpu/programs/driver_api.cpp)
  target_link_libraries(driver_api PRIVATE cupti_headers)

  kernlane_tests(collector GTest::gtest_main)
  add_test(NAME gpu COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/gpu/run ${PROJECT_BINARY_DIR}/bin)
  set_tests_properties(gpu PROPERTIES SKIP_RETURN_CODE 77 RUN_SERIAL ON)
endif()

if(KERNLANE_GUI)
  kernlane_tests(views kernlane_views Qt6::Test)
  target_compile_definitions(views_tests PRIVATE KERNLANE_COLLECTOR=$<BOOL:${KERNLANE_COLLECTOR}>)
  add_executable(window_bench bench/window_bench.cpp)
  target_link_libraries(window_bench PRIVATE kernlane_views Qt6::Test)
  # The window finds kernlane and the sample from its own place.
  set_target_properties(views_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endif()
