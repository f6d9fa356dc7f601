strida_module(graph
  SOURCES checked_graph.cc file_header.cc foreign_file.cc graph.cc join.cc read_model.cc variables.cc write_model.cc
  USES core schema)
