// Inputs that once made a fuzz target fail.
#include <filesystem>
#include <fstream>

#include "targets.h"
#include "testing.h"

namespace rowtree {
namespace {

TEST(Fuzz, NoTargetAbortsOnWhatItFoundBefore) {
  const auto found = std::filesystem::path(ROWTREE_SAMPLES).parent_path() / "fuzz/found";
  for (const auto& entry : std::filesystem::recursive_directory_iterator(found)) {
    if (entry.is_directory()) continue;
    const fuzz::Target target = fuzz::FindTarget(entry.path().parent_path().filename().string());
    ASSERT_NE(target, nullptr) << entry.path();
    std::ifstream file(entry.path(), std::ios::binary);
    target(std::string(std::istreambuf_iterator<char>(file), {}));
  }
}

}  // namespace
}  // namespace rowtree
