#pragma once

#include <functional>

#include "program/program.h"

// Constants that lowering works out.
namespace strida {

// Refuses a table that would take too much memory. Its size may come straight from a model.
Status CheckTableSize(Extent count);

// `element` is given each row-major position in turn.
Result<Value> Tabulate(Program& program, DType type, const Dims& shape, const std::function<Scalar(int64_t)>& element);

// 0, 1, ..., count - 1, as int64.
Result<Value> Iota(Program& program, Extent count);

}  // namespace strida
