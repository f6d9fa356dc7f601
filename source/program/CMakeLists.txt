strida_module(program SOURCES map_program.cc primitive.cc scalar.cc USES region)
