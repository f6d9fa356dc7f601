strida_module(plan
  SOURCES arena.cc attention.cc chains.cc fusion.cc locator.cc norm.cc placement.cc planner.cc readers.cc reshapes.cc
    scheduler.cc slabs.cc viewed_maps.cc
  USES program)
