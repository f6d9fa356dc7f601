#pragma once

#include <optional>
#include <span>

#include "program/program.h"

// How fusion sees through reshapes. `readers` is by value.
namespace strida {

// Whether it is float32, is no constant, and has one reader.
bool IsPrivate(Value value, std::span<const int> readers);

// The operation whose float32 result this is, but for reshapes. Null if anything else reads that, or it is a constant.
const Operation* SoleProducer(Value value, std::span<const int> readers);

// If `value` is a product with a constant matrix, whose rows a reshape has only grouped in another way: a product that
// gives `value` itself, from new views of the inputs. Exporters put such reshapes around a Gemm or a batch norm.
std::optional<Operation> RegroupProduct(Value value, std::span<const int> readers);

}  // namespace strida
