# The real probes on a simulated device, and a stand-in for NVML. None of this is installed.
add_library(simulated_gpu STATIC simulated_device.cpp simulated_libraries.cpp simulated_nccl.cpp)
target_link_libraries(simulated_gpu PUBLIC assay_harness)
target_compile_options(simulated_gpu PRIVATE -O2)

function(simulated_worker name)
  add_executable(simulated-worker-${name})
  target_link_libraries(simulated-worker-${name} PRIVATE ${ARGN} assay_gpu_context simulated_gpu)
endfunction()
simulated_worker(gpu assay_gpu_main assay_gpu_probes)
simulated_worker(nccl assay_nccl_main assay_nccl_probes assay_nccl_alone)
if(mpi_FOUND)
  simulated_worker(nccl-hosts assay_nccl_main assay_nccl_probes assay_nccl_over_mpi)
endif()

if(nvml_headers)
  add_library(stand_in_nvml SHARED stand_in_nvml.cpp)
  target_include_directories(stand_in_nvml SYSTEM PRIVATE ${nvml_headers})
  set_target_properties(stand_in_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1)
endif()

add_executable(gpu_tests kernels_test.cpp nccl_log_test.cpp verdict_test.cpp)
target_compile_options(gpu_tests PRIVATE -O0)
target_link_libraries(gpu_tests PRIVATE assay_nccl_probes assay_gpu_context assay_nccl_alone simulated_gpu assay_node_verdict
  assay_cost GTest::gmock_main)
add_test(NAME gpu COMMAND gpu_tests --gtest_brief=1)
