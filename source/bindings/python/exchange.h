#pragma once

#include <nanobind/ndarray.h>

#include "strida/strida.hpp"

namespace strida {

nanobind::dlpack::dtype ToDlpack(DType dtype);

}  // namespace strida
