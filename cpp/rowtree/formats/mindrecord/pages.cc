#include "rowtree/formats/mindrecord/pages.h"

#include <bit>
#include <cstdio>

#include "rowtree/data/buffer.h"
#include "rowtree/formats/mindrecord/shard.h"
#include "rowtree/platform/platform.h"

namespace rowtree::mindrecord {
namespace {

constexpr int64_t kWriteBackBytes = 8 << 20;

// Joins either the blob records or the raw records of `rows`.
std::string_view Gather(std::span<const RowBytes> rows, std::string_view RowBytes::* kind,
                        int64_t size, ArrayBuilder<char>* buffer) {
  if (rows.size() == 1) return rows[0].*kind;
  char* const start = buffer->Peek(size);
  char* at = start;
  for (const RowBytes& row : rows) at = std::ranges::copy(row.*kind, at).out;
  return {start, at};
}

}  // namespace

Status PageFile::Append(std::span<const RowBytes> rows) {
  for (const RowBytes& row : rows) {
    largest_record_ =
        std::max<int64_t>({largest_record_, std::ssize(row.blob), std::ssize(row.raw)});
  }
  if (largest_record_ > geometry_.page_size) {
    const auto page_size = static_cast<int64_t>(std::bit_ceil<uint64_t>(largest_record_));
    RT_TRY(ChangeGeometry({geometry_.header_size, page_size}));
  }
  RT_ASSIGN(const Descriptor fd, OpenToWrite());
  ArrayBuilder<char> buffer;
  const int64_t bytes_before = bytes_;
  while (!rows.empty()) {
    const RowGroup before = groups_.empty() ? RowGroup() : groups_.back();
    const size_t count = groups_.empty() ? 0 : Fill(rows);
    if (count == 0) {
      BeginGroup(rows[0]);
      continue;
    }
    const auto write = [&](Extent RowGroup::* extent, std::string_view RowBytes::* kind) {
      const Extent& old = before.*extent;
      const int64_t size = (groups_.back().*extent).size - old.size;
      bytes_ += size;
      return Write(fd, Gather(rows.first(count), kind, size, &buffer),
                   geometry_.PageStart(old.page) + old.end());
    };
    RT_TRY(write(&RowGroup::blob, &RowBytes::blob));
    RT_TRY(write(&RowGroup::raw, &RowBytes::raw));
    rows = rows.subspan(count);
  }
  if (bytes_ / kWriteBackBytes > bytes_before / kWriteBackBytes) {
    platform::StartWriteBack(fd.get(), 0);
  }
  return {};
}

size_t PageFile::Fill(std::span<const RowBytes> rows) {
  RowGroup& group = groups_.back();
  size_t count = 0;
  for (; count < rows.size(); ++count, ++group.rows) {
    const int64_t blob = std::ssize(rows[count].blob);
    const int64_t raw = std::ssize(rows[count].raw);
    if (std::max(group.blob.end() + blob, group.raw.end() + raw) > geometry_.page_size) break;
    group.blob.size += blob;
    group.raw.size += raw;
    group.digest = DigestOf(rows[count], group.digest);
  }
  return count;
}

void PageFile::BeginGroup(const RowBytes& first) {
  const RowGroup last = groups_.empty() ? RowGroup() : groups_.back();
  RowGroup group{last.first_row + last.rows, 0, {pages_++}, {last.raw.page, last.raw.end()}};
  if (groups_.empty() || group.raw.offset + std::ssize(first.raw) > geometry_.page_size) {
    group.raw = {pages_++};
  }
  groups_.push_back(group);
}

Status PageFile::ChangeGeometry(Geometry geometry) {
  if (groups_.empty()) geometry_ = geometry;
  if (geometry == geometry_) return {};
  PageFile old = *this;
  old.path_ += ".db";  // No other file can have this name, and the index comes later.
  if (std::rename(path_.c_str(), old.path_.c_str()) != 0) return Status::FromErrno("rename", path_);
  groups_.clear();
  geometry_ = geometry;
  pages_ = bytes_ = 0;
  for (const RowGroup& group : old.groups_) {
    RT_TRY(old.Read(group, [&](std::span<const RowBytes> rows) { return Append(rows); }));
  }
  return unlink(old.path_.c_str()) == 0 ? Status() : Status::FromErrno("remove", old.path_);
}

Status PageFile::Read(const RowGroup& group,
                      const std::function<Status(std::span<const RowBytes>)>& take) const {
  constexpr size_t kRowsAtOnce = 4096;
  const int64_t end = std::max(geometry_.PageStart(group.blob.page) + group.blob.end(),
                               geometry_.PageStart(group.raw.page) + group.raw.end());
  // A mapping for each group, so that the process never holds more of the file than that.
  RT_ASSIGN(const Descriptor fd, Descriptor::Open(path_, O_RDONLY));
  RT_ASSIGN(const auto mapping, Mapping::Make(fd.get(), end, path_));
  std::vector<RowBytes> rows;
  RT_TRY(ForEachRow(mapping->bytes(), geometry_, group, [&](const RowBytes& row) -> Status {
    if (rows.size() == kRowsAtOnce) {
      RT_TRY(take(rows));
      rows.clear();
    }
    rows.push_back(row);
    return {};
  }));
  RT_TRY(take(rows));
  return mapping->faulted() ? Damaged(FileName{path_}, " could not be read back") : Status();
}

Status PageFile::WriteHeader(std::string_view header) const {
  RT_ASSIGN(const Descriptor fd, OpenToWrite());
  RT_TRY(Write(fd, header, 0));
  // MindSpore takes a file with this ending to be encrypted.
  constexpr std::string_view kEncrypted = "ENCRYPT";
  std::string tail(kEncrypted.size(), '\0');
  const int64_t end = lseek(fd.get(), 0, SEEK_END);
  if (pread(fd.get(), tail.data(), tail.size(), end - std::ssize(tail)) < 0) {
    return Status::FromErrno("read", path_);
  }
  return tail == kEncrypted ? Write(fd, std::string(1, '\0'), end) : Status();
}

Result<Descriptor> PageFile::OpenToWrite() const {
  // A file that vanished with its rows must not be made again.
  return Descriptor::Open(path_, groups_.empty() ? O_RDWR | O_CREAT : O_RDWR);
}

Status PageFile::Write(const Descriptor& fd, std::string_view bytes, int64_t offset) const {
  while (!bytes.empty()) {
    const ssize_t count =
        Uninterrupted([&] { return pwrite(fd.get(), bytes.data(), bytes.size(), offset); });
    if (count < 0) return Status::FromErrno("write", path_);
    bytes.remove_prefix(count);
    offset += count;
  }
  return {};
}

}  // namespace rowtree::mindrecord
