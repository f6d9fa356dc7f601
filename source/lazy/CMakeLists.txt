strida_module(lazy
  SOURCES
    # Recording and running.
    device.cc evaluate.cc graph_writer.cc node.cc plan_cache.cc storage.cc trace.cc
    # PyTorch's rules.
    arguments.cc creation.cc elementwise.cc exchange.cc formulas.cc indexing.cc operators.cc
    reductions.cc strides.cc views.cc
  USES runtime
  LIBRARIES strida_schema)
