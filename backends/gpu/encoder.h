#pragma once

#include <span>
#include <string_view>

#include "gpu/coded_factor.h"
#include "gpu/context.h"
#include "gpu/sheet.h"

namespace strida::gpu {

// What a step keeps between runs.
struct StepState {
  const Pipeline* pipeline = nullptr;  // The one that has its map or epilogue.
  CodedFactor coded;
  std::vector<std::shared_ptr<const void>> holds;  // Of its packed weights.
  Step piece;                                      // For a step that is encoded in pieces, so that no run allocates.
  std::string_view kernel;                         // For reports.
};

// Writes one step's commands into a script. Its first failure is kept, so that kernels need not look at each call.
class Encoder {
 public:
  // With no slots, it places and compiles what the step needs, and the script is of no use.
  Encoder(Context& context, std::span<const Binding> slots, Script& script, int step, StepState& state)
      : context_(context), slots_(slots), script_(script), step_(step), state_(state) {}

  const DeviceLimits& limits() const { return context_.limits(); }
  bool halves() const { return context_.halves(); }
  int64_t enough_lanes() const { return context_.enough_lanes(); }
  int64_t max_positions() const { return context_.max_positions(); }
  Script& script() { return script_; }
  RasterMemory& raster_memory() { return context_.raster_memory(); }
  Step& piece() { return state_.piece; }
  int step() const { return step_; }
  const Status& status() const { return status_; }
  // The first name counts.
  void Name(std::string_view kernel);

  Placed Place(const Operand& operand);
  // `layout` is of the same elements as the operand's. See Constants::Pack.
  Placed Pack(const Operand& operand, const Layout& layout);
  const CodedFactor& PlaceCoded(const Step& step);
  const Buffer* Scratch(Context::Scratch use, size_t size_bytes);

  const Pipeline* Find(std::string_view shader);
  // With the step's own program. Unless it is a whole map, its input 0 is the result to which it is applied.
  const Pipeline* Find(std::string_view shader, const MapProgram& program);

  void Add(const Copy& copy);
  // Cuts the groups into as many dispatches as the device's limit and a watchdog need.
  void Add(Dispatch dispatch, int64_t groups, int64_t work);

 private:
  template <typename T>
  T Take(Result<T> result, T otherwise) {
    if (status_.ok()) status_ = result.status();
    return result.ok() ? *std::move(result) : std::move(otherwise);
  }

  Context& context_;
  std::span<const Binding> slots_;
  Script& script_;
  int step_;
  StepState& state_;
  bool named_ = false;
  Status status_;
};

using Sheets = std::span<Sheet>;

// One shader's bindings and parameters, as they are put together.
class Launch {
 public:
  static constexpr int kTableBinding = kBindings - 1;

  // The output is binding 0.
  Launch(Encoder& encoder, const Buffer* output) : encoder_(encoder) { Bind(0, output); }

  // For a shader that reads this binding by its number. Null is the table.
  void Bind(int binding, const Buffer* buffer);
  // Gives bindings to operands that a shader finds through their Matrix. If too few are left, some operands are copied
  // into one buffer, and their sheets changed. It follows the calls of Bind, and is called once.
  void Admit(Sheets operands);

  // Adds a vector to the tail, for a shader that knows its place there.
  void Append(const std::array<uint, 4>& vector) { tail_.push_back(vector); }
  Matrix Describe(const Sheet& sheet);
  // `inputs` are the program's from number `first` on.
  ProgramParams Describe(const MapProgram& program, Sheets inputs, int first);

  template <typename Params>
  void Run(const Pipeline* pipeline, const Params& params, int64_t lanes, int64_t work) {
    static_assert(sizeof(Params) + kMaxTail * sizeof(Vector) <= kParamsBytes);
    RunBytes(pipeline, std::as_bytes(std::span(&params, 1)), lanes, work);
  }

 private:
  using Vector = std::array<uint, 4>;

  int BindingOf(const Buffer* buffer) const;
  void RunBytes(const Pipeline* pipeline, std::span<const std::byte> params, int64_t lanes, int64_t work);

  Encoder& encoder_;
  std::array<const Buffer*, kBindings> buffers_{};
  std::array<bool, kBindings> taken_{};
  SmallVector<Vector, kMaxTail> tail_;
};

// The work of moving one element, in multiplications.
inline constexpr int64_t kMoveWork = 16;

}  // namespace strida::gpu
