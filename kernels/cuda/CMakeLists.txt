# assay_cuda_kernels(SUFFIX NVCC HEADERS RUNTIME) builds the library assay_cuda_kernelsSUFFIX with one toolkit.
# One file needs nvcc, so it is a command of its own: CMake's CUDA language would hand it the host's flags.
function(assay_cuda_kernels suffix nvcc headers runtime)
  # Code for sm_80 also runs on 8.6 and 8.9, and so on. The PTX is for GPUs newer than the toolkit.
  execute_process(COMMAND ${nvcc} --list-gpu-code OUTPUT_VARIABLE known)
  string(REGEX MATCHALL "sm_(70|75|80|90|100|120)" machines "${known}")
  list(REMOVE_DUPLICATES machines)
  list(SORT machines COMPARE NATURAL)
  list(GET machines 0 oldest)
  string(REPLACE sm_ compute_ oldest ${oldest})
  list(JOIN machines "," machines)
  file(GLOB own_headers CONFIGURE_DEPENDS *.h)
  set(kept ${CMAKE_CURRENT_BINARY_DIR}/kept${suffix})
  file(MAKE_DIRECTORY ${kept})
  if(CMAKE_CROSSCOMPILING)
    set(host -ccbin ${CMAKE_CXX_COMPILER} --target-directory x86_64-linux)  # The headers are the same.
  endif()
  add_custom_command(OUTPUT launch${suffix}.o DEPENDS launch.cu ${own_headers} VERBATIM
    COMMAND ${nvcc} ${host} -c ${CMAKE_CURRENT_SOURCE_DIR}/launch.cu -o launch${suffix}.o -std=c++17 -O2
            -I ${PROJECT_SOURCE_DIR} -I ${headers} -Xcompiler -fPIC -Wno-deprecated-gpu-targets
            --gpu-architecture=${oldest} --gpu-code=${machines},${oldest}
            --Werror all-warnings -Xptxas --warn-on-spills,--warn-on-local-memory-usage
            --keep --keep-dir ${kept})  # The tests read the PTX.

  add_library(assay_cuda_kernels${suffix} STATIC launch${suffix}.o)
  set_target_properties(assay_cuda_kernels${suffix} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(assay_cuda_kernels${suffix} SYSTEM PUBLIC ${headers})
  target_link_libraries(assay_cuda_kernels${suffix} PUBLIC ${runtime} Threads::Threads ${CMAKE_DL_LIBS} rt)
endfunction()

# The tarball's, which ci/packaging/cuda-toolkit lays out.
foreach(folder ${ASSAY_CUDA_TOOLKITS})
  cmake_path(GET folder FILENAME name)
  file(GLOB runtime ${folder}/link/libcudart*)
  assay_cuda_kernels(_${name} ${folder}/compiler/bin/nvcc ${folder}/include ${runtime})
  set_target_properties(assay_cuda_kernels_${name} PROPERTIES EXCLUDE_FROM_ALL ON)
endforeach()

# This machine's own.
if(NOT CMAKE_CROSSCOMPILING)
  find_program(nvcc nvcc HINTS ENV CUDA_HOME PATH_SUFFIXES bin PATHS /usr/local/cuda)
endif()
if(nvcc)
  cmake_path(GET nvcc PARENT_PATH toolkit)
  cmake_path(GET toolkit PARENT_PATH toolkit)
  find_path(cuda_headers cublasLt.h HINTS ${toolkit}/include)
  find_path(nccl_headers nccl.h HINTS ${toolkit}/include)
  foreach(library cudart_static cublasLt cufft nccl)
    find_library(${library}_library ${library} HINTS ${toolkit}/lib64 ${toolkit}/lib)
  endforeach()
endif()
find_path(nvml_headers nvml.h HINTS ${toolkit}/include NO_CMAKE_FIND_ROOT_PATH)
if(nvcc AND cuda_headers AND cudart_static_library AND cublasLt_library AND cufft_library)
  assay_cuda_kernels("" ${nvcc} ${cuda_headers} ${cudart_static_library})
endif()
