#include "core/file.h"

#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fixtures.h"

static bool links_are_forbidden = false;

// In place of the C library's.
extern "C" int Link(int from_folder, const char* from, int to_folder, const char* to, int flags) __asm__("linkat");
int Link(int from_folder, const char* from, int to_folder, const char* to, int flags) {
  errno = EPERM;
  return links_are_forbidden ? -1 : static_cast<int>(syscall(SYS_linkat, from_folder, from, to_folder, to, flags));
}

namespace strida {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using File = FolderTest;

std::unique_ptr<AtomicFile> StartWriting(const std::string& path, std::string_view text) {
  std::unique_ptr<AtomicFile> file = *AtomicFile::Create(path);
  EXPECT_TRUE(file->Write(std::as_bytes(std::span(text))).ok());
  return file;
}

TEST_F(File, ErrorsNameThePathAndTheCause) {
  ASSERT_EQ(mkfifo(Path("pipe").c_str(), 0600), 0);
  EXPECT_THAT(ErrorOf(MapFile(Path("absent"))), AllOf(HasSubstr(Path("absent")), HasSubstr("No such file")));
  EXPECT_THAT(ErrorOf(MapFile(Path("."))), HasSubstr("a directory"));
  EXPECT_THAT(ErrorOf(MapFile(Path("pipe"))), HasSubstr("not a regular file"));
  EXPECT_THAT(ErrorOf(AtomicFile::Create(Path("absent/file"))), HasSubstr(Path("absent/file")));
  EXPECT_THAT(ErrorOf(AtomicFile::Create(Path("."))), HasSubstr("a directory"));
  EXPECT_THAT(ErrorOf(AtomicFile::Create(Path("pipe"))), HasSubstr("not a regular file"));
}

TEST_F(File, ItIsWrittenWhereLinksAreForbidden) {
  std::ofstream(Path("file")) << "old";
  fs::permissions(Path("file"), fs::perms::owner_read | fs::perms::owner_write);
  links_are_forbidden = true;
  const Status status = StartWriting(Path("file"), "new text")->Commit();
  links_are_forbidden = false;
  EXPECT_TRUE(status.ok());
  const std::shared_ptr<Buffer> file = *MapFile(Path("file"));
  EXPECT_EQ(std::string_view(reinterpret_cast<const char*>(file->host()), file->size()), "new text");
  EXPECT_EQ(fs::status(Path("file")).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(std::distance(fs::directory_iterator(Path(".")), {}), 1);
}

TEST_F(File, EvictedPagesComeBack) {
  std::string text(200'000, ' ');
  for (size_t i = 0; i < text.size(); ++i) text[i] = static_cast<char>(i % 251);
  std::ofstream(Path("file"), std::ios::binary) << text;
  const std::shared_ptr<Buffer> file = *MapFile(Path("file"));
  const std::string_view mapped(reinterpret_cast<const char*>(file->host()), file->size());
  EXPECT_TRUE(mapped == text);
  SliceHost(file, 100, 190'000)->Evict(1, 180'000);
  EXPECT_TRUE(mapped == text);
}

TEST_F(File, AnAbandonedWriteLeavesNoTrace) {
  std::ofstream(Path("file")) << "old";
  StartWriting(Path("file"), "new");
  StartWriting(Path("other"), "new");
  EXPECT_EQ(ReadBytes(Path("file")), "old");
  EXPECT_EQ(CountFiles(), 1);
}

TEST_F(File, ACommitKeepsLinksAndPermissions) {
  std::ofstream(Path("file")) << "old";
  fs::permissions(Path("file"), fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("file", Path("link"));
  EXPECT_TRUE(StartWriting(Path("link"), "new")->Commit().ok());
  EXPECT_EQ(ReadBytes(Path("file")), "new");
  EXPECT_TRUE(fs::is_symlink(Path("link")));
  EXPECT_EQ(fs::status(Path("file")).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(CountFiles(), 2);
}

}  // namespace
}  // namespace strida
