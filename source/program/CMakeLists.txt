strida_module(program SOURCES affine.cc host_backend.cc map_program.cc primitive.cc program.cc contents.cc scalar.cc work.cc USES region)
