strida_module(reference
  SOURCES indexing.cc reductions.cc reference_backend.cc sort.cc
  HOT elements.cc linear.cc
  USES program)
