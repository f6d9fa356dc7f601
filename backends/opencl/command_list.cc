#include "opencl/command_list.h"

#include <unordered_map>

#include "opencl/pipeline.h"

namespace strida::opencl {
namespace {

cl_mem MemoryOf(const strida::Buffer* buffer) { return static_cast<const Buffer*>(buffer)->memory(); }

const Pipeline& PipelineOf(const gpu::Dispatch& dispatch) { return *static_cast<const Pipeline*>(dispatch.pipeline); }

class Queue final : public gpu::Queue {
 public:
  Queue(Device& device, Owned<cl_command_queue> queue) : device_(device), queue_(std::move(queue)) {}

  Result<std::unique_ptr<gpu::CommandList>> NewList() override;

  cl_command_queue get() const { return queue_.get(); }

  Result<cl_kernel> KernelOf(const Pipeline& pipeline) {
    auto it = kernels_.find(pipeline.program());
    if (it == kernels_.end()) {
      STRIDA_ASSIGN(Owned<cl_kernel> kernel, pipeline.NewKernel());
      it = kernels_.emplace(pipeline.program(), std::move(kernel)).first;
    }
    return it->second.get();
  }

  // Profiling slows some drivers down, and can be asked only of a new queue.
  Status StartProfiling() {
    if (profiling_) return {};
    STRIDA_ASSIGN(Owned<cl_command_queue> queue, device_.NewCommandQueue(CL_QUEUE_PROFILING_ENABLE));
    if (const cl_int error = device_.cl().clFinish(get()); error != CL_SUCCESS) return device_.Lose(error);
    queue_ = std::move(queue);
    profiling_ = true;
    return {};
  }

 private:
  Device& device_;
  Owned<cl_command_queue> queue_;
  bool profiling_ = false;
  std::unordered_map<cl_program, Owned<cl_kernel>> kernels_;
};

// OpenCL 1.2 records nothing, so each submission enqueues the commands again.
class CommandList final : public gpu::CommandList {
 public:
  CommandList(Device& device, Queue& queue) : device_(device), cl_(device.cl()), queue_(queue) {}

  Status Record(std::span<const gpu::Command> commands, const strida::Buffer* table, bool timed) override {
    steps_.clear();
    STRIDA_TRY(device_.RequireAlive());
    if (timed) STRIDA_TRY(queue_.StartProfiling());
    for (const gpu::Command& command : commands) {
      cl_kernel kernel = nullptr;
      if (const auto* dispatch = std::get_if<gpu::Dispatch>(&command)) {
        STRIDA_ASSIGN(kernel, queue_.KernelOf(PipelineOf(*dispatch)));
      }
      steps_.push_back({command, kernel});
    }
    events_.reserve(timed ? steps_.size() : 1);
    table_ = table;
    timed_ = timed;
    return {};
  }

  Status Submit() override {
    events_.clear();
    STRIDA_TRY(device_.RequireAlive());
    cl_int error = EnqueueAll();
    if (error == CL_SUCCESS) error = cl_.clFlush(queue_.get());
    if (error == CL_SUCCESS) return {};
    events_.clear();
    const bool finished = cl_.clFinish(queue_.get()) == CL_SUCCESS;
    const bool lacks_memory = error == CL_MEM_OBJECT_ALLOCATION_FAILURE || error == CL_OUT_OF_HOST_MEMORY;
    return finished && lacks_memory ? device_.Check(error, "start work") : device_.Lose(error);
  }

  Status Wait() override {
    cl_event last = events_.empty() ? nullptr : events_.back().get();
    const cl_int error = last != nullptr ? cl_.clWaitForEvents(1, &last) : CL_SUCCESS;
    if (error == CL_SUCCESS) return device_.RequireAlive();
    cl_.clFinish(queue_.get());
    return device_.Lose(error);
  }

  Status ReadSeconds(std::span<double> seconds) override {
    for (size_t i = 0; i < events_.size(); ++i) {
      STRIDA_ASSIGN(const cl_ulong start, Nanoseconds(events_[i].get(), CL_PROFILING_COMMAND_START));
      STRIDA_ASSIGN(const cl_ulong end, Nanoseconds(events_[i].get(), CL_PROFILING_COMMAND_END));
      seconds[i] = end > start ? 1e-9 * static_cast<double>(end - start) : 0;
    }
    return {};
  }

 private:
  struct Step {
    gpu::Command command;
    cl_kernel kernel;  // Of a dispatch.
  };

  cl_int EnqueueAll() {
    for (const Step& step : steps_) {
      cl_event event = nullptr;
      cl_event* wanted = timed_ || &step == &steps_.back() ? &event : nullptr;
      const cl_int error = step.kernel != nullptr ? Enqueue(std::get<gpu::Dispatch>(step.command), step.kernel, wanted)
                                                  : Enqueue(std::get<gpu::Copy>(step.command), wanted);
      if (error != CL_SUCCESS) return error;
      if (event != nullptr) events_.emplace_back(event, cl_.clReleaseEvent);
    }
    return CL_SUCCESS;
  }

  // The arguments are those of entry.cl.
  cl_int Enqueue(const gpu::Dispatch& dispatch, cl_kernel kernel, cl_event* event) const {
    cl_int error = CL_SUCCESS;
    cl_uint index = 0;
    const auto pass = [&]<typename T>(const T& value) {
      // NOLINTNEXTLINE(bugprone-sizeof-expression): a cl_mem is a pointer.
      if (error == CL_SUCCESS) error = cl_.clSetKernelArg(kernel, index++, sizeof(T), &value);
    };
    for (const strida::Buffer* buffer : dispatch.buffers) pass(MemoryOf(buffer != nullptr ? buffer : table_));
    pass(MemoryOf(table_));
    pass(static_cast<cl_int>(dispatch.params_offset));
    pass(cl_int{dispatch.first_group});
    if (error != CL_SUCCESS) return error;
    const size_t lanes = PipelineOf(dispatch).lanes();
    const size_t items = lanes * dispatch.groups;
    return cl_.clEnqueueNDRangeKernel(queue_.get(), kernel, 1, nullptr, &items, &lanes, 0, nullptr, event);
  }

  cl_int Enqueue(const gpu::Copy& copy, cl_event* event) const {
    if (copy.from->host() != nullptr) {
      return cl_.clEnqueueWriteBuffer(queue_.get(), MemoryOf(copy.to), CL_FALSE, copy.to_offset, copy.size_bytes,
                                      copy.from->host() + copy.from_offset, 0, nullptr, event);
    }
    if (copy.to->host() != nullptr) {
      return cl_.clEnqueueReadBuffer(queue_.get(), MemoryOf(copy.from), CL_FALSE, copy.from_offset, copy.size_bytes,
                                     copy.to->host() + copy.to_offset, 0, nullptr, event);
    }
    return cl_.clEnqueueCopyBuffer(queue_.get(), MemoryOf(copy.from), MemoryOf(copy.to), copy.from_offset,
                                   copy.to_offset, copy.size_bytes, 0, nullptr, event);
  }

  Result<cl_ulong> Nanoseconds(cl_event event, cl_profiling_info moment) const {
    cl_ulong time = 0;
    STRIDA_TRY(device_.Check(cl_.clGetEventProfilingInfo(event, moment, sizeof(time), &time, nullptr), "tell times"));
    return time;
  }

  Device& device_;
  const Api& cl_;
  Queue& queue_;
  std::vector<Step> steps_;
  const strida::Buffer* table_ = nullptr;
  bool timed_ = false;
  std::vector<Owned<cl_event>> events_;  // Of the last command, or of each if they are timed.
};

Result<std::unique_ptr<gpu::CommandList>> Queue::NewList() { return std::make_unique<CommandList>(device_, *this); }

}  // namespace

Result<std::unique_ptr<gpu::Queue>> MakeQueue(Device& device) {
  STRIDA_ASSIGN(Owned<cl_command_queue> queue, device.NewCommandQueue(0));
  return std::make_unique<Queue>(device, std::move(queue));
}

}  // namespace strida::opencl
