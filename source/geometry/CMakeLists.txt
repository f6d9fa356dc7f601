strida_module(geometry
  SOURCES
    # The vocabulary.
    checks.cc maps.cc sampling.cc tables.cc views.cc windows.cc
    # The families of operators.
    activation.cc convolution.cc elementwise.cc generator.cc indexing.cc matmul.cc movement.cc normalization.cc pad.cc
    pool.cc reduction.cc resize.cc
  USES graph program)
