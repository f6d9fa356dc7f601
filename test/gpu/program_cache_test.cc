#include "gpu/program_cache.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "checks.h"
#include "core/file_marks.h"
#include "fake_driver.h"

namespace strida::test {
namespace {

using gpu::ProgramCache;
using gpu::Shader;
using Shaders = std::vector<Shader>;

class ProgramCacheTest : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directory(folder_); }
  void TearDown() override {
    EXPECT_EQ(driver_.bad_binaries_received, 0);
    std::filesystem::remove_all(folder_);
  }

  // How many of them a newly opened device compiles.
  int Compiled(ProgramCache& cache, const Shaders& shaders) {
    const auto device = std::make_shared<gpu::SharedDevice>(Must(driver_.Open(0)));
    int count = 0;
    for (const Shader& shader : shaders) count += Must(cache.Find(device, shader)).compiled ? 1 : 0;
    return count;
  }

  // The same, for a whole session with the file.
  int Start(const Shaders& shaders) {
    const auto cache = Must(ProgramCache::InFile(path_));
    const int count = Compiled(*cache, shaders);
    EXPECT_THAT(cache->Save(), Succeeds());
    return count;
  }

  FakeDriver driver_;
  const std::string folder_ = Format("{}strida_program_cache_{}", testing::TempDir(), getpid());
  const std::string path_ = folder_ + "/programs";
  const Shaders two_ = {{"a", 64}, {"b", 64}};
};

TEST_F(ProgramCacheTest, SecondStartCompilesNothing) {
  EXPECT_EQ(Start(two_), 2);
  EXPECT_EQ(Start(two_), 0);
  EXPECT_EQ(driver_.binaries_made, 2);

  const auto first = ProgramCache::InMemory({});
  EXPECT_EQ(Compiled(*first, two_), 2);
  EXPECT_THAT(first->Save(), Succeeds());
  EXPECT_EQ(driver_.binaries_made, 2);
  EXPECT_EQ(Compiled(*ProgramCache::InMemory(Must(first->Serialize())), two_), 0);
}

TEST_F(ProgramCacheTest, EveryPartOfAShaderIsInItsKey) {
  const Shaders variants = {{"a", 64},
                            {"b", 64},
                            {"a", 32},
                            {"a", 64, {{"F", 1}}},
                            {"a", 64, {{"G", 1}}},
                            {"a", 64, {{"F", 2}}},
                            {"a", 64, {{"F", 2, {0, 1}}}},
                            {"a", 64, {{"F", 1}, {"F", 1}}}};
  for (const Shader& shader : variants) EXPECT_EQ(Start({shader}), 1);
  EXPECT_EQ(Start(variants), 0);
}

TEST_F(ProgramCacheTest, SavesOnlyWhatIsNew) {
  const auto cache = Must(ProgramCache::InFile(path_));
  Compiled(*cache, two_);
  EXPECT_THAT(cache->Save(), Succeeds());
  ASSERT_TRUE(std::filesystem::remove(path_));
  Compiled(*cache, two_);
  EXPECT_THAT(cache->Save(), Succeeds());
  EXPECT_TRUE(std::filesystem::is_empty(folder_));
}

TEST_F(ProgramCacheTest, SavesWhatWasSerializedOrCompiledByAnotherSession) {
  const auto device = Must(OpenDevice(driver_, ""));
  Must(device->Find(two_[0], {}));
  const auto cache = Must(ProgramCache::InFile(path_));
  EXPECT_FALSE(Must(cache->Find(device, two_[0])).compiled);
  Must(cache->Serialize());
  EXPECT_THAT(cache->Save(), Succeeds());
  EXPECT_EQ(Start({two_[0]}), 0);
}

TEST_F(ProgramCacheTest, NoDamageReachesTheDriver) {
  const auto cache = ProgramCache::InMemory({});
  Compiled(*cache, two_);
  const std::vector<std::byte> whole = Must(cache->Serialize());
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_GT(Compiled(*ProgramCache::InMemory(std::span(whole).first(size)), two_), 0) << size;
  }
  for (size_t bit = 0; bit < whole.size() * 8; ++bit) {
    std::vector<std::byte> flipped = whole;
    flipped[bit / 8] ^= std::byte{1} << bit % 8;
    EXPECT_GT(Compiled(*ProgramCache::InMemory(flipped), two_), 0) << bit;
  }
}

TEST_F(ProgramCacheTest, DamagedFileIsRebuilt) {
  for (const char* content : {"", "\x89", "garbage of some length, which is more than that of any header"}) {
    std::ofstream(path_) << content;
    EXPECT_EQ(Start(two_), 2);
    EXPECT_EQ(Start(two_), 0);
  }
  std::filesystem::resize_file(path_, std::filesystem::file_size(path_) - 1);
  EXPECT_EQ(Start(two_), 1);
  EXPECT_EQ(Start(two_), 0);
}

TEST_F(ProgramCacheTest, RefusedBinaryIsReplaced) {
  Start(two_);
  const uintmax_t size = std::filesystem::file_size(path_);
  driver_.refuses_binaries = true;
  EXPECT_EQ(Start(two_), 2);
  EXPECT_EQ(driver_.binaries_made, 4);
  EXPECT_EQ(std::filesystem::file_size(path_), size);
}

TEST_F(ProgramCacheTest, SessionsThatShareAFileKeepEachOthersPrograms) {
  const auto early = Must(ProgramCache::InFile(path_));
  Compiled(*early, {two_[0]});
  Start({two_[1]});
  driver_.devices[0].identity = "another API";
  EXPECT_EQ(Start(two_), 2);
  EXPECT_THAT(early->Save(), Succeeds());
  EXPECT_EQ(Start(two_), 0);
  driver_.devices[0].identity = "fake 1";
  EXPECT_EQ(Start(two_), 0);
}

TEST_F(ProgramCacheTest, DriverUpdatesDoNotGrowTheFileForEver) {
  std::vector<uintmax_t> sizes;
  for (int version = 10; version < 30; ++version) {
    driver_.devices[0].identity = Format("fake {}", version);
    EXPECT_EQ(Start(two_), 2);
    EXPECT_EQ(Start(two_), 0);
    sizes.push_back(std::filesystem::file_size(path_));
  }
  EXPECT_EQ(sizes.back(), sizes[gpu::CachedPrograms::kMaxDevices - 1]);
}

TEST_F(ProgramCacheTest, NeverOverwritesAModel) {
  const auto refused = FailsWith(ErrorCode::kInvalidArgument, "is a model's file");
  for (const char* name : {"/m.onnx", "/m.strida", "/M.ONNX", "/m.onnx.data", "/m.onnx_data", "/m.tflite", "/m.lite",
                           "/saved_model.pb", "/variables.index", "/variables.data-00000-of-00001"}) {
    EXPECT_THAT(ProgramCache::InFile(folder_ + name), refused) << name;
  }

  const auto cache = Must(ProgramCache::InFile(path_));
  Compiled(*cache, two_);
  // Strida's, TFLite's, ONNX's, a SavedModel's and a GraphDef's.
  const std::string starts[] = {{kFileIdentifier.begin(), kFileIdentifier.end()},
                                {"\x1C\0\0\0TFL3", 8},
                                "\x08\x09\x12",
                                "\x08\x01\x12",
                                "\x0A\x10\x0A\x01x"};
  for (const std::string& start : starts) {
    SCOPED_TRACE(testing::PrintToString(start));
    std::ofstream(path_) << start;
    EXPECT_THAT(ProgramCache::InFile(path_), refused);
    EXPECT_THAT(cache->Save(), refused);
    EXPECT_EQ(std::filesystem::file_size(path_), start.size());
  }
}

TEST_F(ProgramCacheTest, NeedsAPlaceThatCanBeWritten) {
  EXPECT_THAT(ProgramCache::InFile(""), FailsWith(ErrorCode::kInvalidArgument, "is empty"));
  EXPECT_THAT(ProgramCache::InFile(folder_), FailsWith(ErrorCode::kIo, "a directory"));
  EXPECT_THAT(ProgramCache::InFile(folder_ + "/no/file"), FailsWith(ErrorCode::kIo, "a folder that exists"));

  const auto cache = Must(ProgramCache::InFile(path_));
  Compiled(*cache, two_);
  std::filesystem::remove(folder_);
  EXPECT_THAT(cache->Save(), FailsWith(ErrorCode::kIo, path_));
  std::filesystem::create_directory(folder_);
  EXPECT_THAT(cache->Save(), Succeeds());
  EXPECT_EQ(Start(two_), 0);
}

}  // namespace
}  // namespace strida::test
