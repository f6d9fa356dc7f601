strida_module(convert
  SOURCES
    convert.cc cut.cc cut_graph.cc emitter.cc graph_builder.cc unsupported_list.cc
    onnx/control_flow.cc onnx/cut_model.cc onnx/external_data.cc onnx/flex_attention.cc onnx/functions.cc
    onnx/host_operators.cc onnx/importer.cc onnx/linear_attention.cc onnx/microsoft.cc onnx/microsoft_attention.cc
    onnx/ngrams.cc onnx/node_import.cc onnx/node_order.cc onnx/operators.cc onnx/proto.cc onnx/recurrent.cc
    onnx/recurrent_cell.cc onnx/rewrites.cc onnx/roi.cc onnx/scan.cc onnx/tensor_loader.cc
    simplify/find_softmax.cc simplify/fold_batch_norm.cc simplify/fold_constants.cc simplify/merge_convolutions.cc
    simplify/prune.cc simplify/prune_control_flow.cc simplify/share_duplicates.cc simplify/simplify.cc
  USES graph
  LIBRARIES strida_protozero)
