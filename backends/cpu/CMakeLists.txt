strida_module(cpu
  SOURCES chain_choice.cc cpu_backend.cc microkernels.cc peak.cc scratch.cc tile_ops.cc weight_cache.cc
  HOT
    attention.cc band.cc block_walker.cc chain.cc coded_panels.cc convolution.cc depthwise.cc epilogue.cc executable.cc
    gemm.cc indexing.cc integer_depthwise.cc integer_epilogue.cc integer_gemm.cc
    map.cc matmul.cc normalize.cc packing.cc pool.cc raster.cc reduce.cc resample.cc row_walker.cc sort.cc tile_program.cc
    transposition.cc weave.cc winograd.cc
  USES program)
set_property(SOURCE convolution.cc integer_depthwise.cc integer_gemm.cc sort.cc simd/sort.cc APPEND PROPERTY COMPILE_OPTIONS -ftree-vectorize)
set_source_files_properties(simd/folds.cc simd/typed_folds.cc simd/typed_ops.cc
  PROPERTIES COMPILE_OPTIONS "-ftree-vectorize;-fopenmp-simd;-fno-trapping-math")

# Compiles the microkernels into the namespace strida::cpu::ISA, for the best of the given Highway targets.
function(strida_microkernels isa targets)
  set(library strida_cpu_${isa})
  add_library(${library} OBJECT
    simd/attention.cc simd/coded.cc simd/copy.cc simd/depthwise.cc simd/float_ops.cc simd/folds.cc simd/gemm.cc
    simd/halves.cc simd/integers.cc simd/peak.cc simd/pool.cc simd/requantize.cc
    simd/sequence.cc simd/sort.cc simd/table.cc
    simd/typed_folds.cc simd/typed_ops.cc simd/weave.cc simd/winograd.cc)
  target_include_directories(${library} PRIVATE $<TARGET_PROPERTY:strida_cpu,INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_libraries(${library} PRIVATE strida_highway)
  target_compile_definitions(${library} PRIVATE
    STRIDA_ISA=${isa} HWY_COMPILE_ONLY_STATIC HWY_DISABLE_PCLMUL_AES "HWY_BASELINE_TARGETS=(${targets})")
  # Multiplications are fused with additions only where the code says so. Without optimisation, the sums that belong
  # in registers would make every test crawl.
  target_compile_options(${library} PRIVATE -O2 -ffp-contract=off -fno-math-errno ${engine_options})
  if(CMAKE_CXX_FLAGS MATCHES fuzzer) # Counting the branches of inner loops would only slow the search.
    target_compile_options(${library} PRIVATE -fno-sanitize=fuzzer-no-link)
  endif()
  target_sources(strida_cpu PRIVATE $<TARGET_OBJECTS:${library}>)
endfunction()

if(CMAKE_SIZEOF_VOID_P EQUAL 4)
  # The NEON of 32-bit Arm has no exact division or square root.
  strida_microkernels(baseline HWY_BASELINE_SCALAR)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "^arm" AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    target_compile_options(strida_cpu_baseline PRIVATE -mfp16-format=ieee) # Highway names __fp16.
  endif()
else()
  strida_microkernels(baseline "HWY_BASELINE_NEON|HWY_BASELINE_SCALAR")
endif()
# Without vectors, all compilers take Highway's single lane, which the loops are written for, and not its emulated four.
target_compile_definitions(strida_cpu_baseline PRIVATE HWY_BROKEN_EMU128=1)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$" AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC's default on arm64 hoists all of a tile's loads, and spills sums to make room for them.
  target_compile_options(strida_cpu_baseline PRIVATE --param=sched-pressure-algorithm=1)
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  strida_microkernels(avx2 HWY_AVX2)
  strida_microkernels(avx512 HWY_AVX3)
  set_source_files_properties(microkernels.cc PROPERTIES COMPILE_DEFINITIONS STRIDA_X86_KERNELS)
endif()
