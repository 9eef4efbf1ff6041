#include "rowtree/platform/platform.h"

#include <sys/mman.h>
#include <sys/wait.h>

#include <filesystem>
#include <fstream>
#include <map>

#include "rowtree/io/descriptor.h"
#include "testing.h"

namespace rowtree::platform {
namespace {

// Returns the quota of a process in `groups`, with these `files` under /sys/fs/cgroup.
std::optional<int64_t> QuotaGiven(const std::string& groups,
                                  const std::map<std::string, std::string>& files) {
  const TempFile unique("");
  const std::filesystem::path root = unique.path() + ".root";
  const auto write = [](const std::filesystem::path& path, const std::string& text) {
    create_directories(path.parent_path());
    std::ofstream(path) << text << "\n";
  };
  write(root / "proc/self/cgroup", groups);
  for (const auto& [name, text] : files) write(root / "sys/fs/cgroup" / name, text);
  const std::optional<int64_t> quota = CpuQuota(root);
  remove_all(root);
  return quota;
}

class Cgroups : public testing::Test {
  void SetUp() override {
    if (std::string_view(ROWTREE_PLATFORM) != "linux") GTEST_SKIP() << "only Linux has them";
  }
};

TEST_F(Cgroups, OfVersion2) {
  EXPECT_EQ(QuotaGiven("", {}), std::nullopt);
  EXPECT_EQ(QuotaGiven("0::/", {{"cpu.max", "max 100000"}}), std::nullopt);
  EXPECT_EQ(QuotaGiven("0::/", {{"cpu.max", "110000 100000"}}), 2);
  EXPECT_EQ(QuotaGiven("0::/not/mounted", {{"cpu.max", "20000 100000"}}), 1);
  EXPECT_EQ(QuotaGiven("0::/a/b", {{"a/cpu.max", "100000 100000"}, {"a/b/cpu.max", "max 100000"}}),
            1);
}

TEST_F(Cgroups, OfVersion1) {
  const auto with_quota = [](const std::string& quota) {
    return QuotaGiven("5:memory:/job\n4:cpu,cpuacct:/job",
                      {{"cpu,cpuacct/job/cpu.cfs_quota_us", quota},
                       {"cpu,cpuacct/job/cpu.cfs_period_us", "100000"}});
  };
  EXPECT_EQ(with_quota("50000"), 1);
  EXPECT_EQ(with_quota("-1"), std::nullopt);
}

TEST(Platform, KnowsWhetherAProcessRuns) {
  const pid_t child = fork();
  if (child == 0) _exit(0);
  ASSERT_EQ(waitpid(child, nullptr, 0), child);
  EXPECT_FALSE(IsRunning(child));
  EXPECT_TRUE(IsRunning(getpid()));
}

TEST(Platform, ReservesAFileAndDiscardsOnlyWhatItIsTold) {
  const TempFile file(std::string(1 << 16, 'x'));
  const Result<Descriptor> fd = Descriptor::Open(file.path(), O_RDWR);
  ASSERT_TRUE(Reserve(fd->get(), 1 << 17));
  Discard(fd->get(), 0, (1 << 16) - 1);
  char last = 0;
  EXPECT_EQ(pread(fd->get(), &last, 1, (1 << 16) - 1), 1);
  EXPECT_EQ(last, 'x');
  EXPECT_EQ(std::filesystem::file_size(file.path()), 1 << 17);
}

}  // namespace
}  // namespace rowtree::platform
