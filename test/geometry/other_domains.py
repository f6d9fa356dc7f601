"""Small models with operators from outside ONNX's own domain."""

from onnx import helper
from small_models import Model, declare, single


class ExtendedModel(Model):
    def proto(self):
        model = super().proto()
        model.opset_import.extend(helper.make_opsetid(name, 1) for name in {node.domain for node in self.nodes} - {""})
        return model


class Single(ExtendedModel):
    """ONNX Runtime needs the sizes of some inputs, and cannot infer the type of a fourth output."""

    def graph(self, inputs):
        graph = super().graph([declare(name, x.dtype, x.shape) for name, x in self.feeds.items()])
        for output in graph.output[3:]:
            output.type.tensor_type.elem_type = inputs[0].type.tensor_type.elem_type
        return graph


def in_domain(domain, op_type, *inputs, **attributes):
    """As `single`."""
    model = Single()
    vars(model).update(vars(single(op_type, *inputs, domain=domain, **attributes)))
    return model


def microsoft(op_type, *inputs, **attributes):
    return in_domain("com.microsoft", op_type, *inputs, **attributes)
