# Small operators take half as long again if these are optimised for size. On a device, the size matters more.
set(recording SOURCES)
if(STRIDA_CONVERTER)
  set(recording HOT)
endif()

strida_module(lazy
  SOURCES creation.cc device.cc exchange.cc formulas.cc indexing.cc operators.cc reductions.cc trace.cc
  ${recording} arguments.cc elementwise.cc evaluate.cc graph_writer.cc node.cc plan_cache.cc storage.cc strides.cc views.cc
  USES runtime
  LIBRARIES strida_schema)
