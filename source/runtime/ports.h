#pragma once

#include <deque>
#include <span>
#include <vector>

#include "runtime/byte_ranges.h"
#include "runtime/engine.h"
#include "runtime/scope.h"

namespace strida {

// Where the caller's memory meets the backend's: the inputs and outputs of the main graph.
class Ports final : public OutputSink {
 public:
  Ports(Engine& engine, const Graph& graph);

  Status SetInput(int input, std::span<const TensorRef> tensors, bool is_array);
  Status SetAbsentInput(int input);
  bool IsSet(int input) const { return inputs_[input].set; }
  void Unset(int input) { inputs_[input].set = false; }
  // Makes runs work on copies of the inputs, as they do on a device, so that views of those may outlive a run.
  void CopyInputs() { copy_inputs_ = true; }
  Status SetOutputBuffer(int output, std::span<std::byte> buffer);
  Status RequireOutput(int output, DType type, std::span<const int64_t> shape);
  void Clear();

  // A run: BeginRun, Feed for each input, Open by the last plan, and Finish for each output.
  Status BeginRun(OutputSink* sink);
  Status Feed(int input, RuntimeValue& value);
  Result<Binding> Open(int output, DType type, const Dims& shape) override;
  Status Finish(int output, const RuntimeValue& value);
  // A copy of any value in host memory.
  Status CopyOut(const RuntimeValue& value, Output& output);

  const Output& output(int output) const { return outputs_[output].output; }

 private:
  // A buffer that can be pointed at other memory without allocating.
  class Borrowed final : public Buffer {
   public:
    void Reset(std::span<std::byte> bytes) {
      host_ = bytes.data();
      size_ = bytes.size();
    }
  };
  struct InputTensor {
    DType type = DType::kUnknown;
    Layout layout;
    Borrowed buffer;  // Empty unless it is on the host.
    bool resident = false;
    Block block;
  };
  struct InputPort {
    bool set = false;
    bool is_array = false;
    bool absent = false;
    size_t count = 0;
    std::deque<InputTensor> tensors;  // The first `count` are in use.
  };
  struct OutputPort {
    Output output;
    std::span<std::byte> supplied;
    std::optional<DType> required_type;  // With the shape.
    Dims required_shape;
    std::shared_ptr<Borrowed> borrowed;  // Over `supplied`.
    Ref<Block> on_device;
  };

  const std::string& OutputName(int output) const { return graph_.values[graph_.outputs[output]].name; }
  Status CheckInputNumber(int input) const;
  Status CheckOutputNumber(int output) const;
  void ListReadBytes();
  Status CheckSuppliedBuffers(bool allowed);
  Status FeedTensor(InputTensor& input, RuntimeTensor& tensor);
  // The memory that the backend writes a host tensor through, and the transfer that completes it.
  Result<Binding> Stage(const Tensor& tensor, Ref<Block>& on_device);
  Status Unstage(const Tensor& tensor, Ref<Block>& on_device);
  Status CopyToSink(int output, const RuntimeArray& array);
  Status CopyOne(const RuntimeTensor& element, const Tensor& tensor);
  // Gathers a sequence's elements from `first` on into one block of a device, and downloads that.
  Status CopyGroup(const RuntimeValue& value, size_t first, std::span<const Tensor> tensors, size_t size_bytes);

  Engine& engine_;
  const Graph& graph_;
  bool host_memory_;
  bool copy_inputs_ = false;
  OutputSink* sink_ = nullptr;  // Of this run, if its outputs stay in the backend's memory.
  std::vector<InputPort> inputs_;
  std::vector<OutputPort> outputs_;
  ByteRanges read_;  // The caller's memory in this run.
  ByteRanges written_;
  // Earlier outputs that only the session holds and that are inputs now, so runs must neither free nor reuse them.
  std::vector<std::shared_ptr<Buffer>> fed_back_;
  std::vector<std::byte> gathered_;
};

}  // namespace strida
