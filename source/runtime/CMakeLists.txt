strida_module(runtime
  SOURCES array.cc constant_cache.cc copier.cc entry.cc graph_runner.cc memory.cc plan.cc plan_exit.cc plan_run.cc
    ports.cc report.cc session.cc step_list.cc
  USES geometry plan)
