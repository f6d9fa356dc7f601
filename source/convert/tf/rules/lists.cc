// TensorLists, which are values as Strida's arrays are, and TensorArrayV3, which is a variable that holds one.

#include "convert/tf/op_import.h"

namespace strida::tf {
namespace {

ValueId SizeOf(const Emitter& emit, ValueId array) { return emit(Op::TensorArraySize, {array}); }

// Strida's would count from the end.
ValueId Index(OpImport& op, int input) {
  const ValueId index = op.Input(input);
  return op(Op::Require, {index, index, op.Integer(0)}, {{"what", "the index"}, {"relation", "at least"}});
}

ValueId AtMost(OpImport& op, ValueId value, std::string what, ValueId number, ValueId most) {
  return op(Op::Require, {value, number, most}, {{"what", std::move(what)}, {"relation", "at most"}});
}

Attribute ElementType(OpImport& op, std::string name) {
  const Type type = op.TypeOption(op.Has("dtype") ? "dtype" : "element_dtype");
  if (!type.other.empty()) op.Refuse(Format("of {}", type.other));
  return IntAttribute(std::move(name), static_cast<int>(type.dtype));
}

// The shape is that of an element, for a result that is empty.
ValueId Join(OpImport& op, ValueId array, bool stacks, const PartialShape& shape) {
  std::vector<Attribute> attributes = {IntAttribute("axis", 0), IntAttribute("new_axis", stacks ? 1 : 0),
                                       ElementType(op, "empty_dtype")};
  if (shape) attributes.push_back({"empty_shape", *shape});
  return op(Op::TensorArrayConcat, {array}, std::move(attributes));
}

ValueId Pick(OpImport& op, ValueId array, ValueId indices, const PartialShape& shape) {
  std::vector<Attribute> attributes = {ElementType(op, "empty_dtype")};
  if (shape) attributes.push_back({"empty_shape", *shape});
  return op(Op::TensorArrayGather, {array, indices}, std::move(attributes));
}

// The first size of each element.
ValueId Lengths(OpImport& op, ValueId array) {
  const ValueId lengths = op.builder().AddValue(op.name());
  CountedLoop loop(op, SizeOf(op, array));
  const ValueId element = loop.body()(Op::TensorArrayRead, {loop.Capture(array), loop.pass()});
  loop.Stack({.element = loop.body().Length(element, 0),
              .declared = {.type = DType::kInt64, .shape = std::vector<DeclaredDim>()},
              .result = lengths});
  std::move(loop).Finish();
  return lengths;
}

// ---- TensorList ----

// An element_shape, if it is a constant. The scalar -1 is an unknown rank.
PartialShape ElementShape(OpImport& op, int input) {
  const std::optional<Tensor> shape = op.HasInput(input) ? op.Evaluate(input) : std::nullopt;
  return shape && !shape->shape.empty() ? ToIntegers(*shape) : std::nullopt;
}

Attribute InferUnset() { return IntAttribute("infer_unset", 1); }

ValueId NewList(OpImport& op, ValueId size, ValueId shape) {
  return op(Op::TensorArrayCreate, {size, shape}, {ElementType(op, "dtype"), InferUnset()});
}

void YieldEdited(OpImport& op, ValueId list) { op.YieldStored(op.OperandOf(0).With(list)); }

void Empty(OpImport& op) {
  const std::optional<std::vector<int64_t>> most = op.HasInput(1) ? op.PeekIntegers(1) : std::nullopt;
  op.YieldStored(
      {.id = NewList(op, kNoValue, op.Input(0)), .capacity = most && most->size() == 1 ? most->front() : -1});
}

void Reserve(OpImport& op) { op.Yield(NewList(op, op.Input(1), op.Input(0))); }
void FromTensor(OpImport& op) {
  op.Yield(op(Op::TensorArraySplit, {op.Input(0)}, {IntAttribute("keepdims", 0), InferUnset()}));
}
void SplitIntoList(OpImport& op) { op.Yield(op(Op::TensorArraySplit, {op.Input(0), op.Input(2)}, {InferUnset()})); }
void Length(OpImport& op) { op.Yield(op.Cast(SizeOf(op, op.Input(0)), DType::kInt32)); }
void GetItem(OpImport& op) { op.Yield(op(Op::TensorArrayRead, {op.Input(0), Index(op, 1)})); }

void SetItem(OpImport& op) {
  const ValueId list = op.Input(0);
  ValueId index = Index(op, 1);
  if (!op.Flag("resize_if_index_out_of_bounds")) {
    index = AtMost(op, index, "the index", index, op(Op::Sub, {SizeOf(op, list), op.Integer(1)}));
  }
  YieldEdited(op, op(Op::TensorArrayWrite, {list, index, op.Input(2)}));
}

void PushBack(OpImport& op) {
  ValueId element = op.Input(1);
  if (const int64_t capacity = op.OperandOf(0).capacity; capacity >= 0) {
    element = AtMost(op, element, "the length before a push", SizeOf(op, op.Input(0)), op.Integer(capacity - 1));
  }
  YieldEdited(op, op(Op::TensorArrayInsert, {op.Input(0), element}));
}

void PopBack(OpImport& op) {
  const ValueId last = op(Op::TensorArrayRead, {op.Input(0), op.Integer(-1)});
  YieldEdited(op, op(Op::TensorArrayErase, {op.Input(0)}));
  op.Yield(last);
}

void Resize(OpImport& op) {
  const ValueId size = op.Cast(Index(op, 1), DType::kInt64);
  const auto repeat = [&](Op edit, ValueId list, ValueId count) {
    const ValueId edited = op.builder().AddValue(op.name());
    CountedLoop loop(op, count);
    loop.Yield(loop.body()(edit, {loop.Carry(list, {.is_array = true})}), edited);
    std::move(loop).Finish();
    return edited;
  };
  const ValueId growth = op(Op::Sub, {size, SizeOf(op, op.Input(0))});
  YieldEdited(op,
              repeat(Op::TensorArrayErase, repeat(Op::TensorArrayInsert, op.Input(0), growth), op(Op::Neg, {growth})));
}

void Stack(OpImport& op) {
  const ValueId stacked = Join(op, op.Input(0), true, ElementShape(op, 1));
  const int64_t count = op.Int("num_elements", -1);
  op.Yield(count < 0 ? stacked
                     : op.RequireEqual(stacked, "the list's length", op.Length(stacked, 0), op.Integer(count)));
}

void ConcatList(OpImport& op) {
  if (op.HasInput(2) && op.PeekIntegers(2) != std::vector<int64_t>()) op.Refuse("with leading_dims");
  const PartialShape shape = op.Has("element_shape") ? op.ShapeOption("element_shape") : ElementShape(op, 1);
  op.Yield({Join(op, op.Input(0), false, shape), Lengths(op, op.Input(0))});
}

void GatherList(OpImport& op) { op.Yield(Pick(op, op.Input(0), op.Input(1), ElementShape(op, 2))); }

// (tensor, indices, element_shape, size or -1?).
void ScatterIntoNew(OpImport& op) {
  const ValueId size = op.HasInput(3) ? op(Op::Max, {op.Input64(3), op.Integer(0)}) : kNoValue;
  op.Yield(op(Op::TensorArrayScatter, {NewList(op, size, op.Input(2)), op.Input(1), op.Input(0)}));
}

void ScatterIntoList(OpImport& op) {
  YieldEdited(op, op(Op::TensorArrayScatter, {op.Input(0), op.Input(2), op.Input(1)}));
}

// ---- TensorArrayV3: the first input is the handle. A flow is a scalar that only orders the operators. ----

ValueId Array(OpImport& op) { return op.Input(0); }

void YieldFlow(OpImport& op) { op.Yield(op.builder().AddConstant(FloatScalar(0))); }

void Update(OpImport& op, ValueId array) {
  op.Assign(0, array);
  YieldFlow(op);
}

void NewArray(OpImport& op) {
  std::vector<Attribute> attributes = {ElementType(op, "dtype"), IntAttribute("dynamic_size", op.Int("dynamic_size")),
                                       IntAttribute("identical_shapes", op.Int("identical_element_shapes"))};
  if (const PartialShape shape = op.ShapeOption("element_shape")) attributes.push_back({"element_shape", *shape});
  const std::vector<TensorId>& outputs = op.operation().outputs;
  const Operand handle = {.variable =
                              op.scope().importer().FindVariable(Format("array {}", strida::Join(outputs)), op.name())};
  op.scope().Write(handle.variable, op(Op::TensorArrayCreate, {op.Input(0)}, std::move(attributes)));
  op.YieldStored(handle);
  YieldFlow(op);
}

void ArraySize(OpImport& op) { op.Yield(op.Cast(SizeOf(op, Array(op)), DType::kInt32)); }
void Read(OpImport& op) { op.Yield(op(Op::TensorArrayRead, {Array(op), Index(op, 1)})); }
void Write(OpImport& op) { Update(op, op(Op::TensorArrayWrite, {Array(op), Index(op, 1), op.Input(2)})); }
void GatherArray(OpImport& op) { op.Yield(Pick(op, Array(op), op.Input(1), op.ShapeOption("element_shape"))); }
void ScatterArray(OpImport& op) { Update(op, op(Op::TensorArrayScatter, {Array(op), op.Input(1), op.Input(2)})); }
void SplitIntoArray(OpImport& op) { Update(op, op(Op::TensorArraySplit, {op.Input(1), op.Input(2)})); }
void Close(OpImport& /*op*/) {}

void ConcatArray(OpImport& op) {
  PartialShape shape = op.ShapeOption("element_shape_except0");
  if (shape) shape->insert(shape->begin(), 0);
  op.Yield({Join(op, Array(op), false, shape), Lengths(op, Array(op))});
}

constexpr Rule kRules[] = {
    {"EmptyTensorList", Empty},
    {"TensorListReserve", Reserve},
    {"TensorListFromTensor", FromTensor},
    {"TensorListSplit", SplitIntoList},
    {"TensorListLength", Length},
    {"TensorListGetItem", GetItem},
    {"TensorListSetItem", SetItem},
    {"TensorListPushBack", PushBack},
    {.types = "TensorListPopBack", .import = PopBack, .outputs = "output_handle tensor"},
    {"TensorListResize", Resize},
    {"TensorListStack", Stack},
    {.types = "TensorListConcat TensorListConcatV2", .import = ConcatList, .outputs = "tensor lengths"},
    {"TensorListGather", GatherList},
    {"TensorListScatter TensorListScatterV2", ScatterIntoNew},
    {"TensorListScatterIntoExistingList", ScatterIntoList},

    {.types = "TensorArrayV3",
     .import = NewArray,
     .ignored = "clear_after_read tensor_array_name",
     .outputs = "handle flow"},
    {"TensorArraySizeV3", ArraySize},
    {"TensorArrayReadV3", Read},
    {"TensorArrayWriteV3", Write},
    {"TensorArrayGatherV3", GatherArray},
    {"TensorArrayScatterV3", ScatterArray},
    {"TensorArraySplitV3", SplitIntoArray},
    {.types = "TensorArrayConcatV3", .import = ConcatArray, .outputs = "value lengths"},
    {"TensorArrayCloseV3", Close},
};

}  // namespace

std::span<const Rule> ListRules() { return kRules; }

}  // namespace strida::tf
