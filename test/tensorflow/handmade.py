"""Builds TFLite files table by table, for what TensorFlow's converter does not write."""

from dataclasses import dataclass

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema


@dataclass
class Given:
    """An input of the model."""

    array: np.ndarray


@dataclass
class State:
    shape: tuple


def options(name, /, **fields):
    table = getattr(schema, f"{name}T")()
    for field, value in fields.items():
        assert hasattr(table, field), field
        setattr(table, field, value)
    return table


def fill(table, **fields):
    vars(table).update(fields)
    return table


class Handmade:
    def __init__(self):
        self.graph = fill(schema.SubGraphT(), tensors=[], inputs=[], outputs=[], operators=[])
        self.model = fill(
            schema.ModelT(), version=3, operatorCodes=[], subgraphs=[self.graph], buffers=[schema.BufferT()]
        )
        self.inputs = {}

    def tensor(self, dtype, shape, name=None, data=None, **fields):
        kind = getattr(schema.TensorType, np.dtype(dtype).name.upper())
        tensor = fill(
            schema.TensorT(), type=kind, shape=list(shape), name=name or f"t{len(self.graph.tensors)}", **fields
        )
        if data is not None:
            tensor.buffer = len(self.model.buffers)
            self.model.buffers.append(fill(schema.BufferT(), data=np.frombuffer(data, np.uint8)))
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def operand(self, value):
        """From a tensor's index, None, a Given, a State, or the array of a constant."""
        if value is None or isinstance(value, int):
            return -1 if value is None else value
        if isinstance(value, State):
            return self.tensor("float32", value.shape, isVariable=True)
        if not isinstance(value, Given):
            return self.tensor(value.dtype, value.shape, data=value.tobytes())
        name = f"x{len(self.inputs)}"
        self.inputs[name] = value.array
        self.graph.inputs.append(self.tensor(value.array.dtype, value.array.shape, name))
        return self.graph.inputs[-1]

    def output(self, dtype="float32", **fields):
        self.graph.outputs.append(self.tensor(dtype, [], f"y{len(self.graph.outputs)}", **fields))
        return self.graph.outputs[-1]

    def add(self, name, inputs, outputs, settings=None):
        """`settings` is a table of options, or the bytes of a custom operator's."""
        code = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        custom = name if code == schema.BuiltinOperator.CUSTOM else None
        operator = fill(schema.OperatorT(), opcodeIndex=len(self.model.operatorCodes), outputs=outputs)
        operator.inputs = [self.operand(value) for value in inputs]
        self.model.operatorCodes.append(
            fill(schema.OperatorCodeT(), builtinCode=code, deprecatedBuiltinCode=min(code, 127), customCode=custom)
        )
        if custom:
            operator.customOptions = list(settings or b"")
        elif settings is not None:
            kind = type(settings).__name__[:-1]
            if hasattr(schema.BuiltinOptions, kind):
                fill(operator, builtinOptionsType=getattr(schema.BuiltinOptions, kind), builtinOptions=settings)
            else:
                fill(operator, builtinOptions2Type=getattr(schema.BuiltinOptions2, kind), builtinOptions2=settings)
        self.graph.operators.append(operator)
        return self

    def save(self, folder):
        return save_model(folder, self.model)


def save_model(folder, model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    (folder / "handmade.tflite").write_bytes(builder.Output())
    return folder / "handmade.tflite"


def single(name, inputs, settings=None, outputs=("float32",)):
    made = Handmade()
    return made.add(name, inputs, [made.output(dtype) for dtype in outputs], settings)
