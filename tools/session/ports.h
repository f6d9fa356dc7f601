// Matches what the user gives with what a model declares.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "data/array.h"

namespace strida::cli {

using Ports = std::span<const Port* const>;
using Links = std::span<const StateLink>;
using Shapes = std::map<std::string, Shape>;

// Null if there is none.
const Port* FindPort(Ports ports, std::string_view name);
// The error lists the inputs that exist.
const Port& FindInput(const Model& model, std::string_view name);
// Such as "image (float32[1, 3, 224, 224]), mask (bool[batch])".
std::string ListPorts(Ports ports);

// The link that binds this input or output. Null if there is none.
const StateLink* LinkTo(Links links, std::string_view input);
const StateLink* LinkFrom(Links links, std::string_view output);
// Whether a run needs to be given this input. State may be unset, which the session judges.
bool IsRequired(const Port& input, Links links);

// With -1 where any size will do. Nothing if the rank is unknown.
std::optional<Shape> DeclaredShape(const Port& port);
// The one that `shapes` has for it, or else the declared one.
std::optional<Shape> WantedShape(const Port& port, const Shapes& shapes);
// Fails unless each belongs to an input, and fits it.
void CheckShapes(const Model& model, const Shapes& shapes);

// An archive holds a sequence as NAME/0, NAME/1 and so on, or stacked in one array NAME. All else is a tensor.
Values GroupSequences(Arrays arrays, Ports ports);
std::string ElementName(std::string_view sequence, size_t index);

// A message that lists the required inputs that `values` lacks. Empty if there are none.
std::string MissingInputs(const Model& model, const Values& values, Links links);

// What becomes of values for which the model has no input.
enum class Surplus { kRefuse, kIgnore };

// The session reads `values` in every run, so they must outlive it.
void BindInputs(Session& session, const Model& model, const Values& values, const Shapes& shapes, Links links,
                Surplus surplus = Surplus::kRefuse);

}  // namespace strida::cli
