// strida-bench is `strida bench` without the importers.
#include "commands/flags.h"
#include "commands/program.h"

namespace strida::cli {
namespace {

Model OpenModel(const std::string& path, const Options& /*options*/, Progress& progress) {
  progress.Update(Format("loading {}", path));
  return Model::Open(path);
}

void AddCommand(CLI::App& app, Options& options) {
  app.description("Times .strida models on this device, as `strida bench` does.");
  app.footer("Example:\n  strida-bench model.strida --backend cpu,opencl,vulkan --threads 1,4 -o phone.json");
  AddBenchFlags(app, options, OpenModel);
}

}  // namespace
}  // namespace strida::cli

int main(int argc, char** argv) {
  return strida::cli::RunCommandLine("strida-bench", strida::cli::AddCommand, argc, argv);
}
