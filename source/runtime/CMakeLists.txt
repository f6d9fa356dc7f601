strida_module(runtime
  SOURCES
    bound_state.cc constant_cache.cc engine.cc growth.cc host_node.cc plan.cc ports.cc report.cc scope.cc
    session.cc
  HOT
    array.cc copier.cc eager.cc entry.cc graph_runner.cc host_scalars.cc memory.cc plan_exit.cc plan_run.cc selection.cc
    step_list.cc
  USES geometry plan)
