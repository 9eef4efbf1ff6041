// An input is a flag and a tar archive. With the flag, each block that has ustar's magic is given
// the right checksum, so that changes to headers get further.
#include <numeric>

#include "harness.h"
#include "rowtree/formats/audio/containers.h"
#include "rowtree/formats/tar/npy.h"
#include "rowtree/sources/webdataset_source.h"
#include "targets.h"

namespace rowtree::fuzz {
namespace {

void RepairHeaders(std::string* archive) {
  constexpr size_t kChecksum = 148;
  constexpr size_t kMagic = 257;
  for (size_t at = 0; at + tar::kBlock <= archive->size(); at += tar::kBlock) {
    if (archive->compare(at + kMagic, 5, "ustar") != 0) continue;
    archive->replace(at + kChecksum, 8, 8, ' ');
    int sum = 0;
    for (const char byte : archive->substr(at, tar::kBlock)) sum += static_cast<uint8_t>(byte);
    for (size_t i = 6; i-- > 0; sum /= 8)
      (*archive)[at + kChecksum + i] = static_cast<char>('0' + (sum % 8));
  }
}

// An array that is written reads back as itself.
void CheckArray(std::string_view file) {
  const Result<Column> array = npy::Read(file);
  if (!array.ok()) return;
  const Column again = Expect(npy::Read(npy::Write(*array, 0)));
  Expect(Digest(again, 0) == Digest(*array, 0), "an array changes");
}

}  // namespace

void FuzzWebDataset(std::string_view input) {
  Choices choices(input);
  const bool repairs = choices.Flag();
  const std::vector<char> exact(choices.rest().begin(), choices.rest().end());
  CheckArray(View(exact));
  std::ignore = CheckContainer(View(exact));

  std::string archive(choices.rest());
  if (repairs) RepairHeaders(&archive);
  ReadEveryWay(archive, [](const Files& files, const OnError& on_error) {
    const Table<tar::Content> stated{
        *Names::Make({"cls", "json", "npy", "txt"}),
        {tar::Content::kCls, tar::Content::kJson, tar::Content::kNpy, tar::Content::kTxt}};
    return ReadWebDataset(files, *Names::Make({"__key__", "cls", "json", "npy", "txt"}), stated,
                          on_error);
  });
}

}  // namespace rowtree::fuzz
