#include "session/ports.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/text.h"
#include "data/small_types.h"

namespace strida::cli {
namespace {

std::vector<Array> Unstack(std::string_view name, const Array& stack) {
  if (stack.shape.empty()) Fail("'{}' is a sequence, but a scalar was given", name);
  // Each takes memory, even where the file holds nothing for it.
  constexpr int64_t kMostElements = 1 << 20;
  if (stack.shape[0] > kMostElements) {
    Fail("'{}' would be a sequence of {} tensors, but the most is {}", name, stack.shape[0], kMostElements);
  }
  std::vector<Array> elements;
  for (int64_t i = 0; i < stack.shape[0]; ++i) {
    Array& element = elements.emplace_back(Array::Zeros(stack.dtype, {stack.shape.begin() + 1, stack.shape.end()}));
    std::copy_n(stack.bytes.data() + i * element.bytes.size(), element.bytes.size(), element.bytes.data());
  }
  return elements;
}

// The session checks the rest, but knows neither of --shape nor that the arrays come from NumPy.
void CheckInput(const Port& port, const Array& array, const Shapes& shapes) {
  if (array.dtype != port.dtype && IsSmall(port.dtype)) {
    Fail(
        "input '{}' must be {}, but {} was given; NumPy's files cannot hold that type, so use ONNX's test data with "
        "`strida verify`, or Python",
        port.name, port.description, Describe(array.view()));
  }
  if (array.dtype != port.dtype) {
    Fail("input '{}' must be {}, but {} was given; convert it with array.astype(\"{}\")", port.name, port.description,
         Describe(array.view()), strida_dtype_name(port.dtype));
  }
  if (const auto asked = shapes.find(port.name); asked != shapes.end() && asked->second != array.shape) {
    Fail("input '{}' is {}, but --shape says {}", port.name, Describe(array.view()), Join(asked->second, "x"));
  }
}

}  // namespace

const Port* FindPort(Ports ports, std::string_view name) {
  const auto found = std::find_if(ports.begin(), ports.end(), [&](const Port* port) { return port->name == name; });
  return found == ports.end() ? nullptr : *found;
}

const Port& FindInput(const Model& model, std::string_view name) {
  const Port* port = FindPort(model.inputs(), name);
  if (port == nullptr) Fail("the model has no input '{}'; its inputs are: {}", name, ListPorts(model.inputs()));
  return *port;
}

std::string ListPorts(Ports ports) {
  std::vector<std::string> items;
  for (const Port* port : ports) items.push_back(Format("{} ({})", port->name, port->description));
  return items.empty() ? "none" : Join(items);
}

const StateLink* LinkTo(Links links, std::string_view input) {
  const auto found = std::ranges::find(links, input, &StateLink::input);
  return found == links.end() ? nullptr : &*found;
}

const StateLink* LinkFrom(Links links, std::string_view output) {
  const auto found = std::ranges::find(links, output, &StateLink::output);
  return found == links.end() ? nullptr : &*found;
}

bool IsRequired(const Port& input, Links links) {
  return input.has_default == 0 && input.is_optional == 0 && LinkTo(links, input.name) == nullptr;
}

std::optional<Shape> DeclaredShape(const Port& port) {
  if (port.rank < 0) return std::nullopt;
  return Shape(port.shape, port.shape + port.rank);
}

std::optional<Shape> WantedShape(const Port& port, const Shapes& shapes) {
  const auto asked = shapes.find(port.name);
  return asked != shapes.end() ? asked->second : DeclaredShape(port);
}

void CheckShapes(const Model& model, const Shapes& shapes) {
  for (const auto& [name, shape] : shapes) {
    const Port& port = FindInput(model, name);
    const Shape declared = DeclaredShape(port).value_or(shape);
    const auto fits = [](int64_t wanted, int64_t size) { return wanted < 0 || wanted == size; };
    if (!std::equal(declared.begin(), declared.end(), shape.begin(), shape.end(), fits)) {
      Fail("--shape {}={} does not fit that input, which is {}", name, Join(shape, "x"), port.description);
    }
  }
}

Values GroupSequences(Arrays arrays, Ports ports) {
  Values values;
  for (const Port* port : ports) {
    if (port->kind != STRIDA_SEQUENCE) continue;
    if (const auto stack = arrays.extract(port->name)) {
      values[port->name] = Unstack(port->name, stack.mapped());
      continue;
    }
    for (size_t i = 0; auto element = arrays.extract(ElementName(port->name, i)); ++i) {
      values[port->name].push_back(std::move(element.mapped()));
    }
  }
  for (auto& [name, array] : arrays) values[name].push_back(std::move(array));
  return values;
}

std::string ElementName(std::string_view sequence, size_t index) { return Format("{}/{}", sequence, index); }

std::string MissingInputs(const Model& model, const Values& values, Links links) {
  std::vector<const Port*> missing;
  for (const Port* port : model.inputs()) {
    if (IsRequired(*port, links) && !values.contains(port->name)) missing.push_back(port);
  }
  return missing.empty() ? "" : Format("missing input{}: {}", missing.size() == 1 ? "" : "s", ListPorts(missing));
}

void BindInputs(Session& session, const Model& model, const Values& values, const Shapes& shapes, Links links,
                Surplus surplus) {
  session.ClearBindings();
  for (const auto& [name, arrays] : values) {
    if (surplus == Surplus::kIgnore && FindPort(model.inputs(), name) == nullptr) continue;
    const Port& port = FindInput(model, name);
    std::vector<TensorView> views;
    for (const Array& array : arrays) {
      CheckInput(port, array, shapes);
      views.push_back(array.view());
    }
    if (port.kind == STRIDA_SEQUENCE) {
      session.SetSequenceInput(name, views);
    } else {
      session.SetInput(name, views.at(0));
    }
  }
  if (const std::string missing = MissingInputs(model, values, links); !missing.empty()) Fail("{}", missing);
}

}  // namespace strida::cli
