strida_module(core
  SOURCES buffer.cc dtype.cc file.cc format.cc json_writer.cc layout.cc status.cc tensor.cc
  LIBRARIES strida_fmt Threads::Threads)
