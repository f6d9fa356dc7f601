strida_module(runtime
  SOURCES
    array.cc bound_state.cc constant_cache.cc copier.cc eager.cc engine.cc entry.cc graph_runner.cc growth.cc
    host_node.cc host_scalars.cc memory.cc plan.cc plan_exit.cc plan_run.cc ports.cc report.cc scope.cc selection.cc
    session.cc step_list.cc
  USES geometry plan)
