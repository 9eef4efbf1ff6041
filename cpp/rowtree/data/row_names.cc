#include "rowtree/data/row_names.h"

#include "rowtree/data/block_row.h"
#include "rowtree/data/job_budget.h"
#include "rowtree/data/lineage.h"

namespace rowtree {
namespace {

constexpr size_t kMostRecordsNamed = 3;
// A skipped row must not stall the run, so a record further into its file is named by its offset.
constexpr int64_t kMostBytesCounted = 256 << 20;

Message NameRecord(const TracedRecord& record) {
  Location found = record.locator->Locate(record.ref);
  if (!found.record && found.bytes_to_count <= kMostBytesCounted) {
    const JobBudget unlimited(JobBudget::kUnlimited);
    const Result<int64_t> counted = record.locator->CountRecord(record.ref);
    if (counted.ok()) found.record = *counted;
  }
  Message name(FileName{found.file.value_or("")});
  if (found.record && !found.whole_file) name.Append(Cat(", row ", *found.record));
  if (!found.record && found.offset) name.Append(Cat(", offset ", *found.offset));
  name.record = found.record;
  name.offset = found.offset;
  return name;
}

}  // namespace

Message FromFiles(const Chunk& chunk, int64_t first, int64_t count) {
  std::vector<TracedRecord> all;
  for (int64_t row = first; row < first + count; ++row) FindRecords(OriginOf(chunk, row), &all);
  Message message;
  size_t in_files = 0;
  for (const TracedRecord& record : all) {
    const std::optional<std::string> file = record.locator->Locate(record.ref).file;
    if (!file) continue;
    if (++in_files == 1) {
      message = Message(", from ", NameRecord(record));
      continue;
    }
    if (in_files <= kMostRecordsNamed) message.text += " and " + NameRecord(record).text;
    if (message.file != file) message.file.reset();
    message.record = message.offset = std::nullopt;
  }
  if (in_files > kMostRecordsNamed)
    message.text += Cat(" and ", in_files - kMostRecordsNamed, " more");
  return message;
}

Message NameRow(const Chunk& chunk, int64_t row) {
  return {RowName(chunk.ids[row].row), FromFiles(chunk, row)};
}

}  // namespace rowtree
