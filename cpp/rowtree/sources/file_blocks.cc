#include "rowtree/sources/file_blocks.h"

#include <deque>

#include "rowtree/engine/plan/count.h"
#include "rowtree/formats/compression/compression.h"
#include "rowtree/io/download.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {
namespace {

constexpr int64_t kBlockBytes = 2 << 20;
constexpr int64_t kSniffedBytes = 32;

// Returns some bytes of each file, from its start or its end. Remote files are asked many at once.
Result<std::vector<std::string>> Sniff(const Files& files, bool from_end) {
  const auto size_of = [](const File& file) { return std::min(file.size(), kSniffedBytes); };
  const auto offset_of = [&](const File& file) {
    return from_end ? file.size() - size_of(file) : 0;
  };
  std::vector<std::string> found;
  std::deque<Download> asked;
  for (const FilePtr& file : files) {
    RT_TRY(CheckInterrupt());
    while (asked.size() < kMostRequests && found.size() + asked.size() < files.size()) {
      const FilePtr& next = files[found.size() + asked.size()];
      Download& download = asked.emplace_back();
      if (next->remote() && next->size() > 0)
        download.Start(next, offset_of(*next), size_of(*next));
    }
    Array<char> bytes(size_of(*file));
    if (!file->remote()) {
      RT_TRY(file->ReadAt(offset_of(*file), bytes));
    } else if (file->size() > 0) {
      RT_ASSIGN(bytes, asked.front().Wait());
    }
    asked.pop_front();
    found.emplace_back(bytes.begin(), bytes.end());
  }
  return found;
}

// A great many small files mix well whatever they hold, so they are not worth a request each.
bool WorthSniffing(const Files& files) {
  constexpr size_t kManyFiles = 1024;
  const auto is_large = [](const FilePtr& file) { return file->size() > kBlockBytes; };
  return files.size() <= kManyFiles || std::ranges::any_of(files, is_large);
}

}  // namespace

Result<FileBlocks> CutIntoBlocks(const Files& files, const MayCut& may_cut) {
  std::vector<std::string> heads(files.size());
  if (WorthSniffing(files)) {
    RT_ASSIGN(heads, Sniff(files, /*from_end=*/false));
  }
  Files gzipped;
  for (size_t file = 0; file < files.size(); ++file) {
    if (IsGzip(heads[file])) gzipped.push_back(files[file]);
  }
  RT_ASSIGN(const std::vector<std::string> tails, Sniff(gzipped, /*from_end=*/true));

  FileBlocks blocks;
  auto tail = tails.begin();
  for (size_t file = 0; file < files.size(); ++file) {
    const std::string& head = heads[file];
    const int64_t size = files[file]->size();
    const bool packed = CodecOfHead(head).has_value();
    const bool cut = size > kBlockBytes && !packed && may_cut && may_cut(file, head);
    const int64_t count = cut ? DivideUp(size, kBlockBytes) : 1;
    for (int64_t i = 0, begin = 0; i < count; ++i) {
      const auto end = static_cast<int64_t>(__int128_t{size} * (i + 1) / count);
      blocks.list.push_back({files[file], begin, end - begin, end - begin});
      blocks.files.push_back(file);
      begin = end;
    }
    if (packed) {
      blocks.list.back().decoded_size = GuessUnpackedSize(size, head, IsGzip(head) ? *tail++ : "");
    }
  }
  return blocks;
}

}  // namespace rowtree
