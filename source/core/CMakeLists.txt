strida_module(core
  SOURCES budget.cc buffer.cc cores.cc file.cc format.cc huge_pages.cc json_writer.cc log.cc status.cc tensor.cc
  HOT dtype.cc layout.cc packing.cc small_floats.cc subnormals.cc thread_pool.cc
  LIBRARIES strida_fmt Threads::Threads)
