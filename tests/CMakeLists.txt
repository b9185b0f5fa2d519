find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# unit_tests(FOLDER module...) makes one program of that folder's files, which links only the modules that it tests.
function(unit_tests folder)
  get_filename_component(name ${folder} NAME)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(TRANSFORM ARGN PREPEND assay_)
  add_executable(${name}_tests ${sources})
  target_compile_options(${name}_tests PRIVATE -O0)
  target_link_libraries(${name}_tests PRIVATE ${ARGN} GTest::gmock_main rapidcheck)
  add_test(NAME ${name} COMMAND ${name}_tests --gtest_brief=1 --gtest_filter=-Slow*)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")
endfunction()

assay_module(good_node SOURCES suite/good_node.cpp USES run)
target_compile_options(assay_good_node PRIVATE -O0)

unit_tests(report console host render)
unit_tests(tuning node_verdict profiles)
unit_tests(suite/boot boot good_node)
unit_tests(suite/cabling cabling health)
unit_tests(suite/cluster cluster)
unit_tests(suite/run cpu_kernels good_node)
unit_tests(suite/serve serve)
unit_tests(suite/worker disk_probes)
set_source_files_properties(suite/cluster/network.cpp PROPERTIES COMPILE_OPTIONS -O2)
add_test(NAME simulations COMMAND cluster_tests --gtest_brief=1 --gtest_filter=Slow*)
set_tests_properties(simulations PROPERTIES LABELS slow)

add_executable(kernel_check kernels/check.cpp)
target_link_libraries(kernel_check PRIVATE assay_cpu_kernels)
add_test(NAME kernels COMMAND kernel_check)

# Loaded with LD_PRELOAD, to make the real programs meet faults.
foreach(fake bad_blas bad_core bad_wire dead_wire kill_at_write large_pages light_load quiet_machine)
  add_library(${fake} MODULE fakes/${fake}.cpp)
endforeach()
add_library(bad_frames MODULE fakes/bad_frames.cpp)
target_link_libraries(bad_frames PRIVATE PkgConfig::dpdk)
add_executable(fleet_node fakes/fleet_node.cpp)
target_link_libraries(fleet_node PRIVATE assay_boot)

add_subdirectory(gpu)

# Without libFuzzer it is only compiled, so that it is linted and cannot rot.
add_library(fuzz_targets OBJECT fuzz/targets.cpp)
target_compile_options(fuzz_targets PRIVATE -O0)
target_link_libraries(fuzz_targets PUBLIC assay_console assay_decide assay_export assay_cluster assay_import assay_serve)
if(ASSAY_SANITIZE)
  add_executable(fuzz)
  target_link_libraries(fuzz PRIVATE fuzz_targets -fsanitize=fuzzer)
endif()
