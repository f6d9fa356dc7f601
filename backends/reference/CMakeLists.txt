strida_module(reference
  SOURCES elements.cc indexing.cc linear.cc reductions.cc reference_backend.cc sort.cc
  USES program)
