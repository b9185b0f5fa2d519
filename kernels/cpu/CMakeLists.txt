# Only the file of an instruction set is built for it; the rest stays baseline, so that it starts anywhere.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set(native x86/dispatch.cpp x86/sse2.cpp x86/avx2.cpp x86/avx_vnni.cpp x86/avx512.cpp x86/avx512_dot.cpp
             x86/amx.cpp)
  set_source_files_properties(x86/avx2.cpp x86/avx_vnni.cpp PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma")
  set_source_files_properties(x86/avx512.cpp x86/avx512_dot.cpp PROPERTIES COMPILE_OPTIONS "-mavx512f;-mavx512bw")
  set_source_files_properties(x86/amx.cpp PROPERTIES COMPILE_OPTIONS "-mamx-tile;-mamx-int8;-mamx-bf16")
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  set(native arm/dispatch.cpp arm/neon.cpp arm/neon_dot.cpp arm/sve.cpp arm/sve_matrix.cpp arm/sve2.cpp)
  set_source_files_properties(arm/neon_dot.cpp PROPERTIES COMPILE_OPTIONS "-march=armv8.2-a+dotprod+bf16")
  set_source_files_properties(arm/sve.cpp PROPERTIES COMPILE_OPTIONS "-march=armv8.2-a+sve")
  set_source_files_properties(arm/sve_matrix.cpp PROPERTIES COMPILE_OPTIONS "-march=armv8.2-a+sve+i8mm+bf16")
  set_source_files_properties(arm/sve2.cpp PROPERTIES COMPILE_OPTIONS "-march=armv8.2-a+sve2")
else()
  message(FATAL_ERROR "Assay has kernels for x86_64 and aarch64, not for ${CMAKE_SYSTEM_PROCESSOR}.")
endif()

assay_module(cpu_kernels SOURCES pattern.cpp portable.cpp ${native})
set_target_properties(assay_cpu_kernels PROPERTIES UNITY_BUILD OFF)
# A debug build must measure the same figures, and no copy loop may turn into a call of memcpy.
target_compile_options(assay_cpu_kernels PRIVATE -O2 -falign-loops=64 -fno-builtin)
