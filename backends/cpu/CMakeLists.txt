strida_module(cpu SOURCES cpu_backend.cc USES program)
