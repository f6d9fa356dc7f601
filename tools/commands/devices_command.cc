#include "base/json.h"
#include "commands/commands.h"

namespace strida::cli {
namespace {

void PrintDevice(const Json& device) {
  const auto text = [&](const char* field) { return device.at(field).get<std::string>(); };
  const Json& limits = device.at("limits");
  Print("  {}: {}{}", device.at("index").get<int>(), text("name"), device.at("is_default") ? " (the default)" : "");
  Print("     {}, by {}; API {}, driver {}", text("kind"), text("vendor"), text("api_version"), text("driver"));
  Print("     memory {}, largest buffer {}, local memory {}, workgroups of {}", FormatBytes(device.at("memory_bytes")),
        FormatBytes(limits.at("buffer_bytes")), FormatBytes(limits.at("local_memory_bytes")),
        limits.at("workgroup_size").get<int>());
}

}  // namespace

void DevicesCommand(const Options& options) {
  const Json report = Json::parse(DevicesJson());
  if (options.json) return PrintJson(report);
  const Json& cpu = report.at("cpu");
  Print("cpu");
  Print("  {}, {}", Counted(cpu.at("cores"), "core"), cpu.at("instruction_set").get<std::string>());
  for (const char* api : {"opencl", "vulkan"}) {
    PrintHeading("{}", api);
    const Json& reason = report.at(api).at("unavailable");
    if (!reason.is_null()) Print("  none: {}", reason.get<std::string>());
    for (const Json& device : report.at(api).at("devices")) PrintDevice(device);
  }
}

}  // namespace strida::cli
