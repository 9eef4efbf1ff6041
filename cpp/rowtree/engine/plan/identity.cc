#include "rowtree/engine/plan/identity.h"

#include "rowtree/base/crc32c.h"
#include "rowtree/io/download.h"
#include "rowtree/threads/interrupt.h"

namespace rowtree {
namespace {

constexpr int64_t kPiece = 4096;
constexpr int64_t kPiecesOfSource = 1024;

// Returns the ranges to checksum: all the bytes of a small input, and evenly spaced pieces of a
// large one. `sharers` inputs divide the budget of pieces among themselves.
std::vector<Excerpts::Range> SampleOf(int64_t size, size_t sharers) {
  const int64_t count = std::max<int64_t>(kPiecesOfSource / static_cast<int64_t>(sharers), 3);
  if (size <= count * kPiece) return {{0, size}};
  std::vector<Excerpts::Range> pieces(count);
  for (int64_t i = 0; i < count; ++i) pieces[i] = {(size - kPiece) * i / (count - 1), kPiece};
  return pieces;
}

uint32_t SampledChecksum(std::string_view bytes, size_t sharers) {
  const std::vector<Excerpts::Range> pieces = SampleOf(std::ssize(bytes), sharers);
  if (pieces.size() == 1) return Crc32c(bytes);
  uint64_t all = 0;
  for (const auto [offset, size] : pieces) all = DeriveKey(all, Crc32c(bytes.substr(offset, size)));
  return static_cast<uint32_t>(all);
}

Status StampFiles(const Files& files, Identity* identity) {
  Excerpts samples;
  auto next = files.begin();
  for (const FilePtr& file : files) {
    RT_TRY(CheckInterrupt());
    for (; next != files.end() && samples.HasRoom(); ++next) {
      samples.Add(*next, SampleOf((*next)->size(), files.size()));
    }
    RT_ASSIGN(const auto sample, samples.Take());
    const uint32_t checksum = SampledChecksum(sample->bytes(), files.size());
    RT_TRY(file->CheckUnchanged());
    identity->files.push_back({file->path(), file->size(), checksum});
  }
  return {};
}

Result<std::string> IdentifySource(const NodePtr& source, Identity* identity) {
  std::string text = source->operation().Identify();
  if (const auto* own = source->As<IdentifiesTypes>()) {
    text += Cat(" as ", Join(own->IdentifyTypes(), std::identity()));
  } else if (const std::optional<Schema>& schema = source->properties().schema) {
    const auto describe = [](const auto& type) { return type ? Cat(*type) : "any"; };
    text += Cat(" as ", Join(schema->columns, describe));
  }
  RT_ASSIGN(const Origin origin, source->origin());
  if (!origin.files.empty()) {
    RT_TRY(StampFiles(origin.files, identity));
    return text;
  }

  const Result<int64_t> rows = CountRows(source, {Effort::kQuick});
  if (rows.status().code() == Status::Code::kUnsupported) return text;
  RT_TRY(rows.status());
  text += Cat(", ", *rows, " rows");
  uint64_t checksum = 0;
  for (const std::string_view bytes : origin.memory) {
    checksum = DeriveKey(checksum, SampledChecksum(bytes, origin.memory.size()));
  }
  return origin.memory.empty() ? text : Cat(text, ", checksum ", checksum >> 32);
}

Status AddSteps(const NodePtr& node, Identity* identity) {
  const std::vector<NodePtr> children = node->children();
  for (const NodePtr& child : children) RT_TRY(AddSteps(child, identity));
  std::string text = node->operation().Identify();
  if (children.size() > 1) text += Cat(" of ", children.size());
  if (children.empty()) {
    RT_ASSIGN(text, IdentifySource(node, identity));
  }
  if (!text.empty()) identity->steps.push_back(std::move(text));
  return {};
}

}  // namespace

Result<Identity> Identify(const NodePtr& root) {
  Mapping::CatchFaults();
  Identity identity;
  RT_TRY(AddSteps(root, &identity));
  return identity;
}

}  // namespace rowtree
