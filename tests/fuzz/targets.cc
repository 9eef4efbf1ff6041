// What libFuzzer calls: `rowtree_fuzz --target=NAME CORPUS`.
#include "targets.h"

#include "harness.h"
#include "rowtree/threads/thread_pool.h"

namespace rowtree::fuzz {

Target FindTarget(std::string_view name) {
  const std::map<std::string_view, Target> targets = {
      {"tfrecord", FuzzTfRecord},     {"example", FuzzExample},
      {"mindrecord", FuzzMindRecord}, {"sequence_file", FuzzSequenceFile},
      {"tokens", FuzzTokens},         {"cells", FuzzCells},
      {"resume", FuzzResume},         {"jsonl", FuzzJson},
      {"webdataset", FuzzWebDataset}, {"parquet", FuzzParquet}};
  return targets.contains(name) ? targets.at(name) : nullptr;
}

namespace {

Target chosen = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  constexpr std::string_view kFlag = "--target=";  // libFuzzer leaves those with two dashes to us.
  for (const std::string_view argument : std::span(*arguments, *count)) {
    if (argument.starts_with(kFlag)) chosen = FindTarget(argument.substr(kFlag.size()));
  }
  Expect(chosen != nullptr, "pass --target=NAME");
  Expect(SetNumThreads(2).ok(), "no threads");
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  chosen({data, size});
  return 0;
}

}  // namespace rowtree::fuzz
