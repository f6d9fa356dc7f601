strida_test(graph SOURCES checked_graph_test.cc file_test.cc model_file_test.cc USES graph)
