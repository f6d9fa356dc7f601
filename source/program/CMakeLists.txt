strida_module(program
  SOURCES affine.cc axis_view.cc coded_weights.cc contents.cc map_program.cc primitive.cc program.cc
  HOT host_backend.cc scalar.cc work.cc
  USES region)
