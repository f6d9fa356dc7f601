// Scan and SequenceMap, as loops that pick their inputs by the pass number.

#include <algorithm>

#include "convert/emitter.h"
#include "convert/onnx/node_import.h"
#include "convert/onnx/rewrites.h"
#include "schema/op_generated.h"

namespace strida::onnx {
namespace {

using Outputs = std::vector<Importer::Output>;

struct Body {
  const GraphProto* graph;
  std::vector<const ValueInfoProto*> inputs;
};

// The body takes one value for each of `operands`.
Result<Body> TakeBody(NodeImport& import, std::span<const ValueId> operands) {
  STRIDA_ASSIGN(const GraphProto* graph, import.TakeGraph("body"));
  Body body{graph, import.importer().InputsOf(*graph)};
  if (operands.empty() || body.inputs.size() != operands.size()) {
    return InvalidModel("it has {} inputs for its body, which takes {}", operands.size(), body.inputs.size());
  }
  if (std::count(operands.begin(), operands.end(), kNoValue) > 0) return InvalidModel("an input is left out");
  return body;
}

Result<Outputs> AddBody(NodeImport& import, const Body& body, const CountedLoop& loop, size_t carried) {
  STRIDA_ASSIGN(Outputs outputs, import.importer().AddBody(*body.graph, loop.body().builder()));
  STRIDA_TRY(CheckYield(import, outputs.size(), carried));
  return outputs;
}

// A list with a number for each scanned input or output. The default is zeros.
Result<std::vector<int64_t>> TakeList(NodeImport& import, std::string_view name, size_t count) {
  std::vector<int64_t> values = import.TakeInts(name).value_or(std::vector<int64_t>(count));
  if (values.size() != count) return InvalidModel("'{}' has {} entries but needs {}", name, values.size(), count);
  return values;
}

// The length of the first of the tensors, which the others must share.
ValueId CommonLength(const Emitter& emit, std::span<const ValueId> tensors, std::span<const int64_t> axes,
                     std::string_view what) {
  ValueId length = emit.Length(tensors[0], axes[0]);
  for (size_t i = 1; i < tensors.size(); ++i) {
    length = emit.RequireEqual(length, Format("{} {}", what, i), emit.Length(tensors[i], axes[i]), length);
  }
  return length;
}

// What the two forms of Scan share.
struct Scan {
  Body body;
  size_t states;
  std::vector<int64_t> axes;  // Of the scanned inputs.
  std::vector<int64_t> backward;
};

// Binds the body's inputs, and adds its nodes.
Result<Outputs> AddScanBody(NodeImport& import, const Scan& scan, std::span<const ValueId> operands,
                            CountedLoop& loop) {
  for (size_t i = 0; i < operands.size(); ++i) {
    const ValueId id = i < scan.states
                           ? loop.Carry(operands[i])
                           : loop.Scan(operands[i], scan.axes[i - scan.states], scan.backward[i - scan.states] != 0);
    STRIDA_TRY(loop.body().builder().Bind(scan.body.inputs[i]->name, id));
  }
  return AddBody(import, scan.body, loop, scan.states);
}

Status ImportPlainScan(NodeImport& import, const Scan& scan, std::span<const ValueId> operands) {
  const Emitter emit = import.emitter();
  CountedLoop loop(emit, CommonLength(emit, operands.subspan(scan.states), scan.axes, "the length of scanned input"));
  STRIDA_ASSIGN(const Outputs outputs, AddScanBody(import, scan, operands, loop));
  const size_t stacks = outputs.size() - scan.states;
  STRIDA_ASSIGN(const std::vector<int64_t> axes, TakeList(import, "scan_output_axes", stacks));
  STRIDA_ASSIGN(const std::vector<int64_t> backward, TakeList(import, "scan_output_directions", stacks));
  for (size_t i = 0; i < scan.states; ++i) loop.Yield(outputs[i].id, import.output(i));
  for (size_t i = 0; i < stacks; ++i) {
    const Importer::Output& output = outputs[scan.states + i];
    loop.Stack({output.id, output.declared, import.output(scan.states + i), axes[i], backward[i] != 0});
  }
  std::move(loop).Finish();
  return {};
}

// Scans the first `length` steps of one item of a batch, and pads what it stacks to `steps`.
Result<Outputs> ScanItem(NodeImport& import, const Scan& scan, const Emitter& emit, std::vector<ValueId> operands,
                         ValueId length, ValueId steps) {
  for (size_t i = scan.states; i < operands.size(); ++i) {
    operands[i] = emit(Op::Slice, {operands[i], emit.Integers({0}), emit.List({length})});
  }
  CountedLoop loop(emit, length);
  STRIDA_ASSIGN(Outputs outputs, AddScanBody(import, scan, operands, loop));
  for (size_t i = 0; i < outputs.size(); ++i) {
    const ValueId result = emit.builder().AddValue(emit.name());
    if (i < scan.states) {
      loop.Yield(outputs[i].id, result);
    } else {
      loop.Stack({outputs[i].id, outputs[i].declared, result});
    }
    outputs[i].id = result;
  }
  std::move(loop).Finish();

  const ValueId pads = emit.List({emit.Integer(0), emit(Op::Sub, {steps, length})});
  for (Importer::Output& output : std::span(outputs).subspan(scan.states)) {
    output.id = emit(Op::Pad, {output.id, pads, kNoValue, emit.Integers({0})});
    if (auto& shape = output.declared.shape) shape->emplace(shape->begin());
  }
  return outputs;
}

// At opset 8, every operand starts with a batch axis, and each item may have a length of its own.
Status ImportBatchedScan(NodeImport& import, const Scan& scan, std::span<const ValueId> operands) {
  const Emitter emit = import.emitter();
  const std::span<const ValueId> scanned = operands.subspan(scan.states);
  const ValueId lengths = import.input(0);
  ValueId batch = CommonLength(emit, operands, std::vector<int64_t>(operands.size(), 0), "the batch size of operand");
  ValueId steps = CommonLength(emit, scanned, std::vector<int64_t>(scanned.size(), 1), "the length of scanned input");
  if (lengths != kNoValue) {
    batch = emit.RequireEqual(batch, "the shape of sequence_lens", emit(Op::Shape, {lengths}), emit.List({batch}));
    steps = emit.RequireBetween(steps, "a length in sequence_lens", lengths, emit.Integer(0), steps);
  }

  CountedLoop loop(emit, batch);
  std::vector<ValueId> items;
  for (const ValueId operand : operands) items.push_back(loop.Scan(operand));
  const ValueId length = lengths != kNoValue ? loop.Scan(lengths) : loop.Capture(steps);
  STRIDA_ASSIGN(const Outputs outputs, ScanItem(import, scan, loop.body(), items, length, loop.Capture(steps)));
  for (size_t i = 0; i < outputs.size(); ++i) loop.Stack({outputs[i].id, outputs[i].declared, import.output(i)});
  std::move(loop).Finish();
  return {};
}

}  // namespace

Status ImportScan(NodeImport& import) {
  const bool batched = import.opset() < 9;
  std::span<const ValueId> operands = import.node().inputs;
  if (batched && !operands.empty()) operands = operands.subspan(1);
  const int64_t scanned = import.TakeInt("num_scan_inputs").value_or(0);
  if (scanned < 1 || scanned > std::ssize(operands)) {
    return InvalidModel("it scans {} of its {} inputs", scanned, operands.size());
  }
  Scan scan{.states = operands.size() - scanned, .axes = std::vector<int64_t>(scanned)};
  STRIDA_ASSIGN(scan.body, TakeBody(import, operands));
  STRIDA_ASSIGN(scan.backward, TakeList(import, batched ? "directions" : "scan_input_directions", scanned));
  if (batched) return ImportBatchedScan(import, scan, operands);
  STRIDA_ASSIGN(scan.axes, TakeList(import, "scan_input_axes", scanned));
  return ImportPlainScan(import, scan, operands);
}

Status ImportSequenceMap(NodeImport& import) {
  const std::vector<ValueId>& operands = import.node().inputs;
  STRIDA_ASSIGN(const Body body, TakeBody(import, operands));
  const Emitter emit = import.emitter();
  const auto is_sequence = [&](size_t i) { return i == 0 || import.builder().IsArray(operands[i]); };
  ValueId count = emit(Op::TensorArraySize, {operands[0]});
  for (size_t i = 1; i < operands.size(); ++i) {
    if (!is_sequence(i)) continue;
    const ValueId size = emit(Op::TensorArraySize, {operands[i]});
    count = emit.RequireEqual(count, Format("the length of the sequence at input {}", i), size, count);
  }

  CountedLoop loop(emit, count);
  for (size_t i = 0; i < operands.size(); ++i) {
    ValueId id = loop.Capture(operands[i]);
    if (is_sequence(i)) id = loop.body()(Op::TensorArrayRead, {id, loop.pass()});
    STRIDA_TRY(loop.body().builder().Bind(body.inputs[i]->name, id));
  }
  STRIDA_ASSIGN(const Outputs outputs, AddBody(import, body, loop, 0));
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Attribute type = IntAttribute("dtype", static_cast<int>(outputs[i].declared.type));
    const ValueId results = loop.Carry(emit(Op::TensorArrayCreate, {}, {type}), {.is_array = true});
    loop.Yield(loop.body()(Op::TensorArrayInsert, {results, outputs[i].id}), import.output(i));
  }
  std::move(loop).Finish();
  return {};
}

}  // namespace strida::onnx
