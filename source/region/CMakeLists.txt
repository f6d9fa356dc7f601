strida_module(region SOURCES extent.cc view.cc walker.cc USES core)
