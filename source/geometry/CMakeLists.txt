strida_module(geometry
  SOURCES
    context.cc lowering.cc registry.cc tensor_array.cc
    # The vocabulary.
    append.cc checks.cc heads.cc maps.cc sampling.cc tables.cc views.cc windows.cc
    # The families of operators.
    activation.cc attention.cc convolution.cc einsum.cc elementwise.cc expansion.cc filters.cc fourier.cc generator.cc
    grid.cc indexing.cc loss.cc matmul.cc movement.cc normalization.cc optional.cc pad.cc pool.cc quantization.cc
    reduction.cc resize.cc rotary.cc scan.cc sort.cc strided.cc tensor_array_ops.cc trigonometry.cc
  USES graph program)
