#include "rowtree/sources/record_files.h"

#include <cmath>
#include <numeric>

#include "rowtree/threads/thread_pool.h"

namespace rowtree {
namespace {

constexpr size_t kSampledFiles = 8;

// `count` of the numbers below `size`, evenly spaced.
std::vector<size_t> Spread(size_t count, size_t size) {
  std::vector<size_t> picks(count);
  for (size_t i = 0; i < count; ++i) picks[i] = i * size / count;
  return picks;
}

}  // namespace

Result<int64_t> RecordFiles::Count(const Counting& counting) const {
  if (!indexed_ && counting.effort < Effort::kEstimate) {
    return Status::Unsupported("the rows of ", AnyRemote(files_) ? "remote" : "compressed",
                               " files can only be counted by reading them: call size()");
  }
  const auto is_known = [](const Memo<Survey>& survey) { return survey.Get() != nullptr; };
  if (!std::ranges::all_of(surveys_, is_known)) {
    if (counting.effort < Effort::kIndex) return Status::Unsupported("the files have no index yet");
    if (counting.effort == Effort::kEstimate) return Estimate();
    if (counting.cap < kEndless) return CountUpTo(counting.cap);
  }
  return CountAll(Spread(files_.size(), files_.size()));
}

Result<int64_t> RecordFiles::CountAll(const std::vector<size_t>& files) const {
  std::vector<size_t> unknown = files;
  std::erase_if(unknown, [&](size_t file) { return surveys_[file].Get() != nullptr; });
  RT_TRY(ParallelFor(
      std::ssize(unknown),
      [self = shared_from_this(),
       shared = std::make_shared<const std::vector<size_t>>(unknown)](int64_t i) -> Status {
        const size_t file = (*shared)[i];
        RT_ASSIGN(Survey survey, self->Scan(file, kEndless));
        self->surveys_[file].Set(std::move(survey));
        return {};
      }));
  int64_t records = 0;
  for (const size_t file : files) records += surveys_[file].Get()->records;
  return records;
}

Result<int64_t> RecordFiles::CountUpTo(int64_t cap) const {
  int64_t records = 0;
  for (size_t file = 0; file < files_.size() && records < cap; ++file) {
    if (surveys_[file].Get() == nullptr) {
      RT_ASSIGN(Survey survey, Scan(file, cap - records));
      if (survey.records == cap - records) return cap;
      surveys_[file].Set(std::move(survey));
    }
    records += surveys_[file].Get()->records;
  }
  return records;
}

Result<int64_t> RecordFiles::Estimate() const {
  std::vector<size_t> filled = Spread(files_.size(), files_.size());
  std::erase_if(filled, [&](size_t file) { return files_[file]->size() == 0; });
  std::vector<size_t> sample = Spread(std::min(kSampledFiles, filled.size()), filled.size());
  for (size_t& pick : sample) pick = filled[pick];

  RT_ASSIGN(const int64_t records, CountAll(sample));
  if (sample.size() == filled.size()) return records;
  const auto add_bytes = [&](double sum, size_t file) {
    return sum + static_cast<double>(files_[file]->size());
  };
  return std::llround(static_cast<double>(records) *
                      std::accumulate(filled.begin(), filled.end(), 0.0, add_bytes) /
                      std::accumulate(sample.begin(), sample.end(), 0.0, add_bytes));
}

Result<RecordFiles::Index> RecordFiles::OpenIndex() const {
  RT_TRY(Count({Effort::kIndex}).status());
  Index index;
  int64_t start = 0;
  for (size_t file = 0; file < files_.size(); ++file) {
    RT_TRY(files_[file]->CheckUnchanged());
    const Survey& survey = *surveys_[file].Get();
    index.starts_.push_back(std::exchange(start, start + survey.records));
    index.offsets_.push_back(survey.offsets.data());
  }
  return index;
}

Location RecordFiles::Locate(const RecordRef& ref) const {
  Location location{files_[ref.file]->path(), ref.offset};
  if (BlockRow::Unpack(ref.row)) {
    location.bytes_to_count = ref.offset;
  } else {
    location.record = ref.row;
  }
  return location;
}

Result<int64_t> RecordFiles::CountRecord(const RecordRef& ref) const {
  const std::optional<BlockRow> packed = BlockRow::Unpack(ref.row);
  if (!packed) return ref.row;
  int64_t record = packed->row;
  for (size_t block = packed->block; cut_.Get()->blocks.list[block].offset > 0;) {
    RT_ASSIGN(const int64_t rows, CountBlock(--block));
    record += rows;
  }
  return record;
}

Result<const FileBlocks*> RecordFiles::ListBlocks() const {
  if (const Cut* cut = cut_.Get()) return &cut->blocks;
  RT_ASSIGN(FileBlocks blocks, CutIntoBlocks(files_, may_cut_));
  std::vector<Memo<BlockSurvey>> surveys(blocks.list.size());
  return &cut_.Set({std::move(blocks), std::move(surveys)})->blocks;
}

Status RecordFiles::NoteBlock(size_t block, const BlockSurvey& survey) const {
  const Cut& cut = *cut_.Get();
  cut.surveys[block].Set(survey);
  for (const size_t later : {block, block + 1}) {
    if (later == cut.surveys.size() || cut.blocks.list[later].offset == 0) continue;
    const BlockSurvey* before = cut.surveys[later - 1].Get();
    const BlockSurvey* after = cut.surveys[later].Get();
    if (before == nullptr || after == nullptr || !before->found || !after->found) continue;
    if (before->found->end == after->found->begin) continue;
    // It is no DataError, since it must not be skipped.
    return Status::Invalid(FileName{cut.blocks.list[later].file->path()}, " cannot be shuffled by ",
                           "blocks, since only a scan from its start shows where the rows around ",
                           "byte ", ByteOffset{after->found->begin}, " begin: give shuffle a ",
                           "buffer_size, or call cache() before it");
  }
  return {};
}

Result<int64_t> RecordFiles::CountBlock(size_t block) const {
  const Cut& cut = *cut_.Get();
  const size_t file = cut.blocks.files[block];
  const bool whole = cut.blocks.list[block].size == files_[file]->size();
  if (const Survey* survey = surveys_[file].Get(); survey != nullptr && whole)
    return survey->records;
  if (cut.surveys[block].Get() == nullptr) RT_TRY(ScanBlock(block));
  return cut.surveys[block].Get()->rows;
}

int64_t RecordFiles::NumberInFile(int64_t number) const {
  const std::optional<BlockRow> packed = BlockRow::Unpack(number);
  if (!packed) return number;
  const Cut& cut = *cut_.Get();
  int64_t sum = packed->row;
  for (size_t block = packed->block; cut.blocks.list[block].offset > 0;) {
    const Memo<BlockSurvey>& survey = cut.surveys[--block];
    if (survey.Get() == nullptr && ScanBlock(block).interrupted()) break;
    if (const BlockSurvey* known = survey.Get()) sum += known->numbers;
  }
  return sum;
}

RecordFiles::Index::Position RecordFiles::Index::Find(int64_t row) const {
  const int64_t file = std::ranges::upper_bound(starts_, row) - starts_.begin() - 1;
  const int64_t number = row - starts_[file];
  const int64_t* offset = offsets_[file] + number;
  return {file, std::min(offset[1] - offset[0], Position::kMostSize), offset[0], number, number};
}

}  // namespace rowtree
