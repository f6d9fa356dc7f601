// A model's own framework runs in a Python of the user's, so that the command links none of it. See peers/.

#include <deque>
#include <filesystem>
#include <utility>

#include "base/json.h"
#include "base/process.h"
#include "compare/peer.h"
#include "data/file.h"
#include "data/npz.h"
#include "data/output_file.h"
#include "data/small_types.h"
#include "strida/convert.hpp"

namespace strida::cli {
namespace {

struct Framework {
  std::string_view name;
  std::string_view package;
  std::string_view script;
};

constexpr std::string_view kProtocol =
#include "peer_protocol.py.inc"
    ;
constexpr Framework kOnnxRuntime = {
    "ONNX Runtime",
    "onnxruntime",
#include "run_onnx_runtime.py.inc"
};
constexpr Framework kLiteRt = {
    "LiteRT",
    "ai-edge-litert",
#include "run_litert.py.inc"
};
constexpr Framework kTensorFlow = {
    "TensorFlow",
    "tensorflow-cpu",
#include "run_tensorflow.py.inc"
};

Array Converted(const Array& array, DType dtype) {
  Array result = Array::Zeros(dtype, array.shape);
  const TensorView view = array.view();
  for (size_t i = 0, count = view.count(); i < count; ++i) result.Set(i, ElementAt(view, i));
  return result;
}

std::vector<std::string> LikelyPythons() {
  std::vector<std::string> pythons = {"python3", "python"};
  // pip puts the command beside the Python of its environment, which need not be active.
  std::error_code error;
  const std::filesystem::path beside =
      std::filesystem::read_symlink("/proc/self/exe", error).replace_filename("python3");
  if (!error && std::filesystem::exists(beside, error)) pythons.insert(pythons.begin(), beside);
  return pythons;
}

class PythonPeer final : public Peer {
 public:
  PythonPeer(const Framework& framework, std::string format, const Options& options)
      : name_(framework.name), format_(std::move(format)), signature_(options.signature) {
    Write("peer_protocol.py", kProtocol);
    Write("run.py", framework.script);
    std::string reasons;
    for (const std::string& python : options.python.empty() ? LikelyPythons() : std::vector{options.python}) {
      const Ending ending = RunProgram({python, folder_ / "run.py", folder_.path()}, folder_ / "log");
      if (ending.succeeded && std::filesystem::exists(folder_ / "version")) {
        python_ = python;
        version_ = ReadFile(folder_ / "version");
        return;
      }
      reasons += Format("\n  {}: {}", python, ending.message.substr(ending.message.rfind('\n') + 1));
    }
    Fail("{} was not found; run `pip install {}`, or name a Python that has it with --python{}", name_,
         framework.package, reasons);
  }

  std::string Name() const override { return Format("{} {}", name_, version_); }
  bool HasChannelsLast() const override { return format_ != "onnx"; }

  CaseValues Run(const std::string& path, const Values& inputs, const Wanted& wanted) override {
    WriteRequest(inputs, wanted);
    const Ending ending = RunProgram({python_, folder_ / "run.py", folder_.path(), path}, folder_ / "log");
    if (!ending.succeeded)
      throw Error(STRIDA_UNSUPPORTED, Format("{} cannot run {}: {}", Name(), path, ending.message));
    return ReadReply(wanted);
  }

 private:
  void Write(const char* name, std::string_view text) const {
    About(folder_ / name, [&] { WriteFile(folder_ / name, {text}); });
  }

  // NumPy lacks the small types, so they travel as float32, which holds all their values.
  void WriteRequest(const Values& inputs, const Wanted& wanted) const {
    Json request = {
        {"format", format_}, {"signature", signature_}, {"inputs", Json::array()}, {"outputs", Json::array()}};
    std::deque<Array> widened;
    std::vector<NamedTensor> tensors;
    for (const auto& [name, arrays] : inputs) {
      const DType dtype = arrays.empty() ? STRIDA_FLOAT32 : arrays[0].dtype;
      for (size_t i = 0; i < arrays.size(); ++i) {
        const Array& array = IsSmall(dtype) ? widened.emplace_back(Converted(arrays[i], STRIDA_FLOAT32)) : arrays[i];
        tensors.push_back({Format("{}/{}", request["inputs"].size(), i), array.view()});
      }
      request["inputs"].push_back(
          {{"name", name}, {"type", dtype}, {"small", IsSmall(dtype)}, {"count", arrays.size()}});
    }
    for (const auto& [name, dtype] : wanted) request["outputs"].push_back({{"name", name}, {"small", IsSmall(dtype)}});
    About(folder_ / "inputs.npz", [&] { WriteNpz(folder_ / "inputs.npz", tensors); });
    Write("request.json", Dump(request));
  }

  CaseValues ReadReply(const Wanted& wanted) const {
    const Json counts = Json::parse(ReadFile(folder_ / "counts.json"));
    Arrays arrays = About(Format("the outputs of {}", Name()), [&] { return ReadNpz(folder_ / "outputs.npz"); });
    CaseValues values;
    size_t index = 0;
    for (const auto& [name, dtype] : wanted) {
      const Json& count = counts.at(index);
      if (count.is_null()) {
        values.absent.insert(name);
      } else {
        std::vector<Array>& elements = values.present[name];
        for (size_t i = 0; i < count.get<size_t>(); ++i) {
          Array& array = arrays.at(Format("{}/{}", index, i));
          elements.push_back(IsSmall(dtype) ? Converted(array, dtype) : std::move(array));
        }
      }
      ++index;
    }
    return values;
  }

  std::string_view name_;
  std::string format_;
  std::string signature_;
  TemporaryFolder folder_;
  std::string python_;
  std::string version_;
};

}  // namespace

std::unique_ptr<Peer> FindFramework(const std::string& path, const Options& options, std::string_view advice) {
  const std::string format = Json::parse(FileOperatorsJson(path)).at("format");
  if (format == "strida")
    throw UsageError(Format("no other engine can run {}, which is a .strida file; {}", path, advice));
  const Framework& framework = format == "onnx" ? kOnnxRuntime : format == "tflite" ? kLiteRt : kTensorFlow;
  if (!options.against.empty() && &framework != &kOnnxRuntime) {
    throw UsageError(Format("{} is a model of {}'s; leave out --against {}", path, framework.name, options.against));
  }
  return std::make_unique<PythonPeer>(framework, format, options);
}

}  // namespace strida::cli
