#include "session/generated_inputs.h"

#include <map>
#include <random>
#include <utility>

namespace strida::cli {
namespace {

// The sizes of the axes that the model leaves open.
class AxisSizes {
 public:
  AxisSizes(const Model& model, const Shapes& shapes, const Values& values) {
    for (const Port* port : model.inputs()) {
      const auto given = values.find(port->name);
      if (given != values.end() && !given->second.empty()) Learn(*port, given->second[0].shape);
      if (shapes.contains(port->name)) Learn(*port, shapes.at(port->name));
    }
  }

  Shape Complete(const Port& port, Shape shape, OpenSizes open_sizes, std::vector<std::string>& assumed) {
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] >= 0) continue;
      const std::string name = Name(port, axis);
      if (!sizes_.contains(name)) {
        if (open_sizes == OpenSizes::kRefuse) AskForShape(port);
        // A leading axis is usually the batch. The others must survive a network's strides.
        sizes_[name] = axis == 0 && shape.size() > 1 ? 1 : 64;
        assumed.push_back(Format("{} = {}", name, sizes_[name]));
      }
      shape[axis] = sizes_[name];
    }
    return shape;
  }

  [[noreturn]] static void AskForShape(const Port& port) {
    Shape example = DeclaredShape(port).value_or(Shape{1, 3, 224, 224});
    for (size_t axis = 0; axis < example.size(); ++axis) {
      if (example[axis] < 0) example[axis] = axis == 0 ? 1 : 64;
    }
    Fail("input '{}' is {}, which leaves its size open; give one, such as --shape {}={}, or give data with --inputs",
         port.name, port.description, port.name, Join(example, "x"));
  }

 private:
  static std::string Name(const Port& port, size_t axis) {
    return *port.axis_names[axis] != '\0' ? port.axis_names[axis] : Format("axis {} of {}", axis, port.name);
  }

  void Learn(const Port& port, const Shape& shape) {
    if (port.rank != std::ssize(shape)) return;
    for (size_t axis = 0; axis < shape.size(); ++axis) sizes_.emplace(Name(port, axis), shape[axis]);
  }

  std::map<std::string, int64_t> sizes_;
};

// Floats are in [0, 1), and booleans true. Varied integers are still likely to be valid: bytes are taken for pixels,
// and the rest for masks, counts or indices.
double GenerateElement(const Port& port, bool is_ones, Integers integers, std::mt19937& random) {
  if (port.dtype == STRIDA_BOOL) return 1;
  if (IsFloat(port.dtype)) return static_cast<double>(random()) * 0x1p-32;
  if (integers == Integers::kZero) return 0;
  if (is_ones) return 1;
  if (port.dtype == STRIDA_INT8) return static_cast<double>(random() % 256) - 128;
  return static_cast<double>(random() % (port.dtype == STRIDA_UINT8 ? 256 : 2));
}

Array Generate(const Port& port, const Shape& shape, Integers integers, std::mt19937& random) {
  Array array = Array::Zeros(port.dtype, shape);
  const size_t count = array.view().count();
  const bool is_ones = count == 1 || std::string_view(port.name).find("mask") != std::string_view::npos;
  for (size_t i = 0; i < count; ++i) array.Set(i, GenerateElement(port, is_ones, integers, random));
  return array;
}

}  // namespace

Generated GenerateInputs(const Model& model, const Shapes& shapes, Links links, OpenSizes open_sizes, Values& values,
                         Integers integers) {
  Generated generated;
  AxisSizes sizes(model, shapes, values);
  std::mt19937 random;  // The standard fixes its default seed.
  for (const Port* port : model.inputs()) {
    // Unset state would be empty or an error where its size is open, so state that is a tensor is made up too.
    const bool is_needed = IsRequired(*port, port->kind == STRIDA_SEQUENCE ? links : Links());
    if (values.contains(port->name) || (!is_needed && !shapes.contains(port->name))) continue;
    if (port->kind == STRIDA_SEQUENCE) Fail("input '{}' is a sequence; give it with --inputs", port->name);
    const std::optional<Shape> wanted = WantedShape(*port, shapes);
    if (!wanted) AxisSizes::AskForShape(*port);
    const Shape shape = sizes.Complete(*port, *wanted, open_sizes, generated.assumed);
    Array array = About(Format("input '{}'", port->name), [&] { return Generate(*port, shape, integers, random); });
    generated.inputs.push_back(Format("{} {}", port->name, Describe(array.view())));
    values[port->name].push_back(std::move(array));
  }
  return generated;
}

}  // namespace strida::cli
