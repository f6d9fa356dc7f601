#pragma once

#include <optional>
#include <span>

#include "program/program.h"

namespace strida {

// If `value` only permutes, splits, slices or reverses the axes of a map's result, which nothing else reads: a map that
// gives `value` itself, from new views of the inputs. `readers` is by value.
std::optional<Operation> MoveViewToInputs(Value value, std::span<const int> readers);

}  // namespace strida
