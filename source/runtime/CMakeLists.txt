strida_module(runtime
  SOURCES array.cc copier.cc entry.cc graph_runner.cc memory.cc plan.cc ports.cc report.cc session.cc step_list.cc
  USES geometry plan)
