strida_module(frame SOURCES channels.cc placement.cc HOT convert.cc USES core headers)
