#pragma once

#include <nanobind/nanobind.h>

namespace strida {

// Adds the classes under strida.Tensor and strida.TensorArray.
void DefineTensors(nanobind::module_& module);

}  // namespace strida
