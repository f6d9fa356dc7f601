#pragma once

#include "gpu/driver.h"

namespace strida::test {

// Devices that only compile, and count what is asked of them.
class FakeDriver final : public gpu::Driver {
 public:
  std::vector<gpu::DeviceInfo> devices = {{.name = "Fake", .identity = "fake 1"}};
  bool lost = false;
  bool refuses_binaries = false;
  int binaries_made = 0;
  int bad_binaries_received = 0;

  std::string_view name() const override { return "fake"; }
  Result<std::vector<gpu::DeviceInfo>> Devices() override { return devices; }
  Result<std::unique_ptr<gpu::Device>> Open(int index) override { return std::make_unique<Device>(*this, index); }

 private:
  struct Pipeline final : gpu::Pipeline {
    Pipeline(FakeDriver& owner, std::span<const std::byte> bytes, bool was_loaded)
        : driver(owner), binary(bytes.begin(), bytes.end()), loaded(was_loaded) {}

    Result<std::vector<std::byte>> Binary() const override {
      ++driver.binaries_made;
      return binary;
    }
    bool from_binary() const override { return loaded; }

    FakeDriver& driver;
    std::vector<std::byte> binary;
    bool loaded;
  };

  struct Device final : gpu::Device {
    Device(FakeDriver& owner, int index) : driver(owner), description(owner.devices[index]) {}

    const gpu::DeviceInfo& info() const override { return description; }
    bool lost() const override { return driver.lost; }
    Result<std::unique_ptr<Buffer>> Allocate(size_t /*size*/) override { return Unsupported("it only compiles"); }
    Result<std::unique_ptr<Buffer>> AllocateStaging(size_t size) override { return Allocate(size); }
    Result<std::unique_ptr<gpu::Queue>> NewQueue() override { return Unsupported("it only compiles"); }

    Result<std::unique_ptr<gpu::Pipeline>> Compile(const gpu::Shader& shader,
                                                   std::span<const std::byte> binary) override {
      const std::string text = Format("{} for {}", shader.name, description.identity);
      const std::span<const std::byte> own = std::as_bytes(std::span(text));
      if (!binary.empty() && !std::equal(own.begin(), own.end(), binary.begin(), binary.end())) {
        ++driver.bad_binaries_received;
      }
      return std::make_unique<Pipeline>(driver, own, !binary.empty() && !driver.refuses_binaries);
    }

    FakeDriver& driver;
    gpu::DeviceInfo description;
  };
};

}  // namespace strida::test
