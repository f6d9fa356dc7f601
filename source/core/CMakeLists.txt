strida_module(core
  SOURCES
    buffer.cc cores.cc dtype.cc file.cc format.cc huge_pages.cc json_writer.cc layout.cc packing.cc small_floats.cc
    status.cc subnormals.cc tensor.cc thread_pool.cc
  LIBRARIES strida_fmt Threads::Threads)
