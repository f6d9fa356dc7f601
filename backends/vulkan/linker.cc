#include "vulkan/linker.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <set>

namespace strida::vulkan {
namespace {

// The numbers are those of the SPIR-V specification.
enum Op : uint16_t {
  kOpSource = 3,
  kOpSourceExtension = 4,
  kOpName = 5,
  kOpMemberName = 6,
  kOpExtension = 10,
  kOpEntryPoint = 15,
  kOpExecutionMode = 16,
  kOpCapability = 17,
  kOpTypeVoid = 19,
  kOpTypeFunction = 33,
  kOpConstant = 43,
  kOpFunction = 54,
  kOpFunctionEnd = 56,
  kOpFunctionCall = 57,
  kOpDecorate = 71,
  kOpReturnValue = 254,
};
constexpr size_t kHeaderWords = 5;
constexpr size_t kBoundWord = 3;

struct FloatMode {
  uint32_t capability;
  uint32_t execution_mode;
};
constexpr FloatMode kDenormPreserve = {4464, 4459};
constexpr FloatMode kSignedZeroInfNanPreserve = {4466, 4461};

using Id = uint32_t;

// The first word holds the opcode and the length. If there is a typed result, words 1 and 2 are its type and its id.
using Instruction = std::span<const uint32_t>;

Op OpOf(Instruction instruction) { return static_cast<Op>(instruction[0] & 0xFFFF); }

// OpFunction, its parameters, its blocks and OpFunctionEnd.
struct Function {
  std::vector<Instruction> code;

  Id id() const { return code[0][2]; }
  Id result_type() const { return code[0][1]; }
  Id parameter(int i) const { return code[1 + i][2]; }
  Id parameter_type(int i) const { return code[1 + i][1]; }
};

class Module {
 public:
  explicit Module(std::span<const uint32_t> words) : header_(words.begin(), words.begin() + kHeaderWords) {
    Function* function = nullptr;
    for (words = words.subspan(kHeaderWords); !words.empty(); words = words.subspan(words[0] >> 16)) {
      const Instruction instruction = words.first(words[0] >> 16);
      if (OpOf(instruction) == kOpFunction) function = &functions_[instruction[2]];
      function != nullptr ? function->code.push_back(instruction) : AddGlobal(instruction);
    }
  }

  Status DefineProgram(std::span<const gpu::Call> calls) {
    const auto it = std::find_if(functions_.begin(), functions_.end(),
                                 [&](const auto& entry) { return names_[entry.first] == "Program"; });
    if (it == functions_.end()) return calls.empty() ? Status() : DeviceError("it takes no map program");
    Function& program = it->second;

    std::vector<Instruction> code(program.code.begin(), program.code.begin() + 4);  // Up to the first label.
    std::vector<Id> values = {program.parameter(1)};
    for (const gpu::Call& call : calls) {
      STRIDA_ASSIGN(const Function* callee, FindCallee(program, call));
      std::vector<uint32_t> operands = {program.result_type(), NewId(), callee->id()};
      if (call.arity == 0) {
        operands.push_back(program.parameter(0));
        operands.push_back(AddConstant(callee->parameter_type(1), call.operands[0]));
      }
      for (int i = 0; i < call.arity; ++i) operands.push_back(values[call.operands[i]]);
      values.push_back(operands[1]);
      code.push_back(Make(kOpFunctionCall, operands));
    }
    code.push_back(Make(kOpReturnValue, {values.back()}));
    code.push_back(Make(kOpFunctionEnd, {}));
    program.code = std::move(code);
    return {};
  }

  void AddFloatModes(std::span<const FloatMode> modes) {
    if (modes.empty()) return;
    constexpr std::string_view kExtension = "SPV_KHR_float_controls";
    std::vector<uint32_t> text(kExtension.size() / 4 + 1);
    std::memcpy(text.data(), kExtension.data(), kExtension.size());
    InsertAfterLast(kOpCapability, Make(kOpExtension, text));
    for (const FloatMode& mode : modes) {
      InsertAfterLast(kOpCapability, Make(kOpCapability, {mode.capability}));
      InsertAfterLast(kOpExecutionMode, Make(kOpExecutionMode, {entry_, mode.execution_mode, 32}));
    }
  }

  void DropUncalledFunctions() {
    std::set<Id> called;
    MarkCalled(entry_, called);
    std::set<Id> dropped;
    for (const auto& [id, function] : functions_) {
      if (called.contains(id)) continue;
      for (const Instruction instruction : function.code) {
        // In a function, only an instruction with a result starts with a type.
        if (instruction.size() > 2 && types_.contains(instruction[1])) dropped.insert(instruction[2]);
      }
    }
    std::erase_if(functions_, [&](const auto& entry) { return !called.contains(entry.first); });
    std::erase_if(globals_,
                  [&](Instruction global) { return OpOf(global) == kOpDecorate && dropped.contains(global[1]); });
  }

  std::vector<uint32_t> Words() const {
    std::vector<uint32_t> words = header_;
    const auto append = [&](const std::vector<Instruction>& code) {
      for (const Instruction instruction : code) words.insert(words.end(), instruction.begin(), instruction.end());
    };
    append(globals_);
    for (const auto& entry : functions_) append(entry.second.code);
    return words;
  }

 private:
  void AddGlobal(Instruction instruction) {
    const Op op = OpOf(instruction);
    if (op == kOpName) {
      // A function's name goes on with its parameters: "Add(vf4;vf4;".
      const std::string_view name = reinterpret_cast<const char*>(&instruction[2]);
      names_[instruction[1]] = name.substr(0, name.find('('));
    }
    if (op == kOpEntryPoint) entry_ = instruction[2];
    if (op >= kOpTypeVoid && op <= kOpTypeFunction) types_.insert(instruction[1]);
    if (op < kOpSource || op > kOpMemberName) globals_.push_back(instruction);
  }

  // Among those that the body from postlude.glsl calls, which tells overloads apart.
  Result<const Function*> FindCallee(const Function& program, const gpu::Call& call) {
    for (const Instruction instruction : program.code) {
      if (OpOf(instruction) == kOpFunctionCall && names_[instruction[3]] == call.function) {
        return &functions_[instruction[3]];
      }
    }
    return DeviceError("it has no function '{}'", call.function);
  }

  void MarkCalled(Id id, std::set<Id>& called) {
    if (!called.insert(id).second) return;
    for (const Instruction instruction : functions_[id].code) {
      if (OpOf(instruction) == kOpFunctionCall) MarkCalled(instruction[3], called);
    }
  }

  Id NewId() { return header_[kBoundWord]++; }

  Id AddConstant(Id type, int value) {
    globals_.push_back(Make(kOpConstant, {type, NewId(), static_cast<uint32_t>(value)}));
    return globals_.back()[2];
  }

  void InsertAfterLast(Op op, Instruction instruction) {
    const auto last = std::find_if(globals_.rbegin(), globals_.rend(), [&](Instruction i) { return OpOf(i) == op; });
    globals_.insert(last.base(), instruction);
  }

  Instruction Make(Op op, std::vector<uint32_t> operands) {
    operands.insert(operands.begin(), static_cast<uint32_t>(operands.size() + 1) << 16 | op);
    return made_.emplace_back(std::move(operands));
  }

  std::vector<uint32_t> header_;
  std::vector<Instruction> globals_;  // All before the first function.
  std::map<Id, Function> functions_;
  std::map<Id, std::string_view> names_;
  std::set<Id> types_;
  Id entry_ = 0;
  std::deque<std::vector<uint32_t>> made_;  // The words of the new instructions.
};

}  // namespace

Result<std::vector<uint32_t>> Link(std::span<const uint32_t> module, std::span<const gpu::Call> program,
                                   FloatControls controls) {
  std::vector<FloatMode> modes;
  if (controls.special_values) modes.push_back(kSignedZeroInfNanPreserve);
  if (controls.denormals) modes.push_back(kDenormPreserve);

  Module linked(module);
  STRIDA_TRY(linked.DefineProgram(program));
  linked.AddFloatModes(modes);
  linked.DropUncalledFunctions();
  return linked.Words();
}

}  // namespace strida::vulkan
