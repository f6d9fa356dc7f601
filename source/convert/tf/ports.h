// How the readers of all three formats choose and name a model's inputs and outputs.
#pragma once

#include <span>

#include "convert/cut.h"
#include "convert/tf/source.h"

namespace strida::tf {

// "x:0" is just "x".
std::string PlainName(std::string_view name);
Cut WithPlainNames(Cut cut);

// The position of the key that is wanted. If none is, that of the only one or of "serving_default".
Result<size_t> ChooseSignature(std::span<const std::string_view> keys, std::string_view wanted);

DeclaredType Declare(const Type& type, const PartialShape& shape);
// Settles the type of a port that a cut makes an input.
Status CheckNewInput(const Cut::Input& input, Port& port);

}  // namespace strida::tf
