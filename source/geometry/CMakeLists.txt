strida_module(geometry
  SOURCES
    context.cc lowering.cc registry.cc tensor_array.cc
    # The vocabulary.
    append.cc attend.cc checks.cc codes.cc heads.cc indexing.cc interpolation.cc maps.cc products.cc rounding.cc
    sampling.cc tables.cc views.cc windows.cc
    # The families of operators.
    activation.cc attention.cc convolution.cc deform_conv.cc einsum.cc elementwise.cc expansion.cc experts.cc filters.cc
    fourier.cc gather_scatter.cc generator.cc gguf.cc grid.cc group_query_attention.cc loss.cc matmul.cc movement.cc
    multi_head_attention.cc normalization.cc optional.cc packing.cc pad.cc pool.cc quantization.cc reduction.cc
    resize.cc roi.cc rotary.cc scan.cc sort.cc strided.cc tensor_array_ops.cc trigonometry.cc unpooling.cc
    # Those that run on the host, between plans.
    custom.cc host.cc
  HOT suppression.cc
  USES graph program)
