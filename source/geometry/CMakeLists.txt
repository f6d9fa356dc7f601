strida_module(geometry
  SOURCES
    context.cc lowering.cc registry.cc tensor_array.cc
    # The vocabulary.
    append.cc checks.cc maps.cc sampling.cc tables.cc views.cc windows.cc
    # The families of operators.
    activation.cc convolution.cc elementwise.cc expansion.cc generator.cc indexing.cc matmul.cc movement.cc
    normalization.cc optional.cc pad.cc pool.cc reduction.cc resize.cc sort.cc strided.cc tensor_array_ops.cc
  USES graph program)
