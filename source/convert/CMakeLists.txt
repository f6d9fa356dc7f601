strida_module(convert
  SOURCES
    allowance.cc constant_part.cc convert.cc cut.cc cut_graph.cc emitter.cc graph_builder.cc literals.cc
    protobuf.cc source_file.cc stored_tensor.cc text.cc unsupported_list.cc value_uses.cc
    compress/calibration.cc compress/compress.cc compress/histogram.cc compress/layers.cc compress/weights.cc
    graphdef/block_reader.cc graphdef/checkpoint.cc graphdef/dataflow.cc graphdef/messages.cc graphdef/node_set.cc
    graphdef/reader.cc graphdef/schedule.cc
    onnx/control_flow.cc onnx/cut_model.cc onnx/external_data.cc onnx/flex_attention.cc onnx/functions.cc
    onnx/host_operators.cc onnx/importer.cc onnx/linear_attention.cc onnx/microsoft.cc onnx/microsoft_attention.cc
    onnx/microsoft_quantized.cc onnx/model_folder.cc onnx/ngrams.cc onnx/node_import.cc onnx/node_order.cc onnx/operators.cc onnx/proto.cc onnx/recurrent.cc
    onnx/recurrent_cell.cc onnx/rewrites.cc onnx/roi.cc onnx/scan.cc onnx/tensor_loader.cc
    simplify/decoders.cc simplify/find_softmax.cc simplify/fold_batch_norm.cc simplify/fold_constants.cc simplify/fold_pads.cc
    simplify/merge_convolutions.cc simplify/prune.cc simplify/prune_control_flow.cc simplify/share_duplicates.cc
    simplify/simplify.cc simplify/sink_transposes.cc
    tf/importer.cc tf/op_import.cc tf/ports.cc tf/rules.cc tf/scope.cc
    tf/rules/arithmetic.cc tf/rules/control_flow.cc tf/rules/detection.cc tf/rules/indexing.cc tf/rules/layers.cc
    tf/rules/lists.cc tf/rules/movement.cc tf/rules/recurrent.cc tf/rules/resampling.cc tf/rules/signal.cc
    tf/rules/slicing.cc tf/rules/variables.cc
    tflite/builtin_options.cc tflite/custom_options.cc tflite/reader.cc tflite/tensors.cc
  HOT compress/rounding.cc
  USES graph
  LIBRARIES strida_protozero)
set_property(SOURCE compress/rounding.cc APPEND PROPERTY COMPILE_OPTIONS -ftree-vectorize -fno-trapping-math)
