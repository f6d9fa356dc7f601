strida_module(region SOURCES compose.cc extent.cc region.cc view.cc walker.cc USES core)
