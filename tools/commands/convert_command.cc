#include <filesystem>

#include "base/process.h"
#include "commands/commands.h"
#include "commands/compression.h"
#include "compare/comparison.h"
#include "data/output_file.h"
#include "session/load.h"

namespace strida::cli {

void ConvertCommand(const Options& options) {
  const std::string& source = options.models[0];
  RefuseToOverwrite(source, options.output);
  const std::unique_ptr<Peer> peer =
      options.verify ? FindFramework(source, options, "leave out --verify, and use `strida compare`") : nullptr;
  // The source's framework checks the conversion, which comes before any compression.
  std::optional<TemporaryFolder> folder;
  std::string converted = options.output;
  std::string report;
  {
    Progress progress("starting");
    Model model = ImportModel(source,
                              {.shapes = options.shapes,
                               .inputs = options.from,
                               .outputs = options.to,
                               .custom = options.custom,
                               .signature = options.signature,
                               .memory_limit_bytes = options.session.memory_limit_bytes},
                              progress);
    RefuseToOverwriteInputs(model, options.inputs, {}, options.output);
    if (!options.weights.empty() || !options.calibration_folder.empty()) {
      if (peer) Save(model, converted = folder.emplace() / "uncompressed.strida");
      Compressed compressed = CompressModel(model, options, progress);
      model = std::move(compressed.model);
      report = std::move(compressed.report_json);
    }
    progress.Update(Format("writing {}", options.output));
    Save(model, options.output);
  }
  const auto size_bytes = static_cast<int64_t>(std::filesystem::file_size(options.output));
  if (!options.json) Print("Wrote {} ({})", options.output, FormatBytes(size_bytes));
  if (!report.empty()) PrintCompression(report, options);
  if (peer && !report.empty()) PrintLine();
  if (peer) CompareWithPeer(converted, source, *peer, options);
}

}  // namespace strida::cli
