#include "rowtree/consumers/record_spool.h"

#include "rowtree/data/column_builder.h"
#include "rowtree/platform/platform.h"
#include "rowtree/threads/interrupt.h"

// The file is a row of runs, each: i64 rows, i64 ends[rows], the bytes of the records.

namespace rowtree {
namespace {

constexpr int64_t kReleaseBytes = 64 << 20;

template <typename T>
Result<Array<T>> ReadArray(const Descriptor& fd, const std::string& path, int64_t count) {
  Array<T> values(count);
  const Array<char> bytes = values.AsBytes();
  for (char* at = bytes.begin(); at < bytes.end();) {
    const ssize_t size = Uninterrupted([&] { return read(fd.get(), at, bytes.end() - at); });
    if (size < 0) return Status::FromErrno("read", path);
    if (size == 0) return Status::DataError(FileName{path}, " was cut during the save: save again");
    at += size;
  }
  return values;
}

}  // namespace

Result<RecordSpool> RecordSpool::Create(const std::string& path) {
  RT_ASSIGN(OutputFile file, OutputFile::Create(path, OutputFile::Life::kScratch));
  return RecordSpool(path, std::move(file));
}

Status RecordSpool::Append(const Column& records) {
  const Array<int64_t> head(1 + records.size());
  head[0] = records.size();
  for (int64_t rows = 1; rows <= records.size(); ++rows) {
    head[rows] = std::ssize(records.bytes(0, rows));
  }
  rows_ += records.size();
  const Array<char> head_bytes = head.AsBytes();
  RT_TRY(file_.Append({head_bytes.begin(), head_bytes.end()}));
  return file_.Append(records.bytes(0, records.size()));
}

Status RecordSpool::Replay(const std::function<Status(const Column&)>& use) {
  RT_TRY(file_.Flush());
  RT_ASSIGN(const Descriptor fd, Descriptor::Open(path_, O_RDWR));
  for (int64_t done = 0, released = 0; done < rows_;) {
    RT_TRY(CheckInterrupt());
    RT_ASSIGN(const auto rows, ReadArray<int64_t>(fd, path_, 1));
    RT_ASSIGN(const auto ends, ReadArray<int64_t>(fd, path_, rows[0]));
    RT_ASSIGN(const auto bytes, ReadArray<char>(fd, path_, ends[rows[0] - 1]));
    ColumnBuilder records(DType::kBytes, 0);
    records.ReserveBytes(bytes.size());
    for (int64_t start = 0; const int64_t end : ends) {
      records.AddText({bytes.data() + std::exchange(start, end), bytes.data() + end});
    }
    records.EndRows({}, rows[0]);
    RT_TRY(use(std::move(records).Finish()));
    done += rows[0];

    // Where the file system cannot do this, the save only needs more room.
    if (const off_t offset = lseek(fd.get(), 0, SEEK_CUR); offset - released >= kReleaseBytes) {
      platform::Discard(fd.get(), released, offset - released);
      released = offset;
    }
  }
  unlink(path_.c_str());
  return {};
}

}  // namespace rowtree
