assay_module(loads DIRECTORY loads USES cpu_kernels harness)

# assay_worker(NAME PROBES probe... SOURCES file... [LINKS library...])
# The probe cpu.flops is the function probe_cpu_flops.
function(assay_worker name)
  cmake_parse_arguments(arg "" "" "PROBES;SOURCES;LINKS" ${ARGN})
  foreach(probe ${arg_PROBES})
    string(MAKE_C_IDENTIFIER probe_${probe} function)
    string(APPEND declarations "void ${function}(Bench& bench);\n")
    string(APPEND entries "assay::ProbeEntry{\"${probe}\", assay::${function}}, ")
  endforeach()
  configure_file(../harness/worker.cpp.in ${generated}/worker_${name}.cpp @ONLY)
  assay_module(${name}_probes SOURCES ${arg_SOURCES} USES loads LINKS ${arg_LINKS})
  add_executable(assay-worker-${name} ${generated}/worker_${name}.cpp)
  target_link_libraries(assay-worker-${name} PRIVATE assay_${name}_probes)
  assay_program(assay-worker-${name} libexec/assay)
endfunction()

assay_worker(cpu
  PROBES cpu.flops                                                   SOURCES cpu/flops.cpp
  PROBES memory.bandwidth                                            SOURCES memory/bandwidth.cpp
  PROBES memory.core-to-core                                         SOURCES memory/core_to_core.cpp
  PROBES memory.latency memory.latency-curve memory.loaded-latency   SOURCES memory/latency.cpp
  PROBES memory.numa                                                 SOURCES memory/numa.cpp
  PROBES system.halves                                               SOURCES system/halves.cpp
  PROBES system.jitter                                               SOURCES system/jitter.cpp
  PROBES system.smt                                                  SOURCES system/smt.cpp
  PROBES system.syscall                                              SOURCES system/syscall.cpp
  PROBES system.wakeup                                               SOURCES system/wakeup.cpp
  PROBES tuning.trial                                                SOURCES system/trial.cpp)

if(openblas_FOUND)
  assay_worker(blas PROBES cpu.gemm SOURCES cpu/gemm.cpp LINKS PkgConfig::openblas)
endif()
if(fftw_FOUND)
  assay_worker(fft PROBES cpu.fft SOURCES cpu/fft.cpp LINKS PkgConfig::fftw)
endif()
if(blkid_FOUND)
  assay_worker(disk PROBES disk.iops disk.latency disk.bandwidth
    SOURCES disk/area.cpp disk/fio.cpp disk/fio_output.cpp disk/guard.cpp disk/probes.cpp LINKS PkgConfig::blkid)
endif()
if(mpi_FOUND)
  assay_worker(mpi SOURCES mpi/ranks.cpp LINKS PkgConfig::mpi
    PROBES mpi.latency mpi.bandwidth mpi.allreduce   SOURCES mpi/messages.cpp
    PROBES fs.bandwidth fs.metadata                  SOURCES mpi/shared_path.cpp)
  target_compile_definitions(assay_mpi_probes PRIVATE OMPI_SKIP_MPICXX)
endif()
