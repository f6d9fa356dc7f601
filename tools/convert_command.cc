#include <filesystem>

#include "commands.h"
#include "comparison.h"
#include "data/file.h"
#include "load.h"

namespace strida::cli {

void ConvertCommand(const Options& options) {
  const std::string& source = options.models[0];
  RefuseToOverwrite(source, options.output);
  const std::unique_ptr<Peer> peer =
      options.verify ? FindFramework(source, options, "leave out --verify, and use `strida compare`") : nullptr;
  {
    Progress progress("starting");
    const Model model = ImportModel(source,
                                    {.shapes = options.shapes,
                                     .inputs = options.from,
                                     .outputs = options.to,
                                     .custom = options.custom,
                                     .signature = options.signature},
                                    progress);
    RefuseToOverwriteInputs(model, options.inputs, {}, options.output);
    progress.Update(Format("writing {}", options.output));
    Save(model, options.output);
  }
  Print("Wrote {} ({})", options.output, FormatBytes(static_cast<int64_t>(std::filesystem::file_size(options.output))));
  if (peer) CompareWithPeer(options.output, source, *peer, options);
}

}  // namespace strida::cli
