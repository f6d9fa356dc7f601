#pragma once

#include <nanobind/nanobind.h>

#include "strida/strida.hpp"

namespace strida {

// `function` takes a list of inputs and a dict of attributes. It returns a Model or a list of arrays, or the bytes of a
// message if it fails. A composition's inputs are pairs of a type's name and a shape.
void DefineOperator(Session& session, const std::string& name, bool composes, const nanobind::object& function);

}  // namespace strida
