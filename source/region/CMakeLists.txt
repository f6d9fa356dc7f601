strida_module(region SOURCES compose.cc region.cc HOT extent.cc view.cc walker.cc USES core)
