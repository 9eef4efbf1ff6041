#include "rowtree/sources/tokens/token_set.h"

#include "rowtree/data/column_builder.h"
#include "rowtree/data/convert.h"
#include "rowtree/data/job_budget.h"
#include "rowtree/formats/corruption.h"
#include "rowtree/io/mapping_limit.h"

namespace rowtree::tokens {

TokenSet::TokenSet(std::vector<TokenFile> files, Layout layout)
    : files_(std::move(files)), layout_(layout) {
  for (const TokenFile& file : files_) starts_.push_back(starts_.back() + file.rows());
}

TokenSet::Position TokenSet::Find(int64_t row) const {
  const size_t file = std::ranges::upper_bound(starts_, row) - starts_.begin() - 1;
  return {&files_[file], row - starts_[file]};
}

Location TokenSet::Locate(const RecordRef& ref) const {
  const auto [file, number] = Find(ref.row);
  return {.file = file->data()->path(), .record = number};
}

Files TokenSet::AllFiles() const {
  Files all;
  for (const TokenFile& file : files_) all.push_back(file.data());
  for (const TokenFile& file : files_) {
    if (file.index()) all.push_back(file.index());
  }
  return all;
}

Result<TokenBytes> TokenBytes::Map(const TokenFile& file) {
  TokenBytes bytes;
  RT_ASSIGN(bytes.data, file.data()->Map());
  if (file.index()) {
    RT_ASSIGN(bytes.index, file.index()->Map());
  }
  return bytes;
}

Status TokenBytes::Copy(TokenSet::Position at, TokenFile::Range range, char* out) const {
  const std::string_view stored = data->bytes().substr(range.offset, range.size);
  if (ConvertNumbers(at.file->dtype(), stored, DType::kInt32, out).ok()) return {};
  return InFile(Status::DataError("read as ", at.file->dtype(), ", it has a number too large for ",
                                  "a token's id: check the dtype, or copy the file again"),
                *at.file->data(),
                {", row ", RecordNumber{at.row}, " at offset ", ByteOffset{range.offset}});
}

Status TokenBytes::CheckNoFault(const TokenFile& file) const {
  if (!data->faulted() && !(index && index->faulted())) return {};
  return InFile(Damaged("part of it could not be read"),
                data->faulted() ? *file.data() : *file.index());
}

Status TokenFetch::Run(std::span<const RowId> ids, const Names& names, const OnError& on_error,
                       Rows* out) && {
  const auto decode = [&](const Rows& numbers, Rows* made) {
    return numbers.empty() ? Status() : Decode(numbers.chunks()[0].ids, names, made);
  };
  Rows rows;
  Status status = RunSkipping(on_error, Rows(Chunk{{}, Array<RowId>::CopyOf(ids)}), decode, &rows);
  RT_TRY(broken_);
  RT_TRY(CheckIntact());
  SetOrigins({set_}, &rows);
  out->Append(std::move(rows));
  return status;
}

Status TokenFetch::Decode(const Array<RowId>& ids, const Names& names, Rows* out) {
  const int64_t budget = JobBudget::Current();
  ColumnBuilder column(DType::kInt32, 1);
  const auto add = [&](int64_t row) -> Status {
    RT_TRY(CheckBudget(column.ByteSize(), budget));
    const TokenSet::Position at = set_->Find(row);
    RT_ASSIGN(const TokenBytes* bytes, BytesOf(at.file));
    RT_ASSIGN(const TokenFile::Range range, at.file->Find(bytes->index_bytes(), at.row));
    const int64_t length = names.size() > 0 ? range.size >> at.file->log_width() : 0;
    if (length > 0) RT_TRY(bytes->Copy(at, range, column.AddNumbers(length)));
    column.EndRows({&length, 1});
    return {};
  };

  Status status;
  while (column.size() < ids.size() && status.ok()) status = add(ids[column.size()].row);
  Chunk chunk{{names, {}}, ids.Slice(0, column.size())};
  if (names.size() > 0) chunk.columns.push_back(std::move(column).Finish());
  out->Append(std::move(chunk));
  return status;
}

Result<const TokenBytes*> TokenFetch::BytesOf(const TokenFile* file) {
  if (const auto held = held_.find(file); held != held_.end()) return &held->second;
  if (TooManyMappings()) {
    if (broken_.ok()) broken_ = CheckIntact();
    held_.clear();
  }
  Result<TokenBytes> bytes = TokenBytes::Map(*file);
  if (broken_.ok()) broken_ = bytes.status();  // It must not pass for one bad row.
  RT_TRY(bytes.status());
  return &(held_[file] = std::move(*bytes));
}

// Token files have no checksums, so only this shows that a file has changed under its mapping.
Status TokenFetch::CheckIntact() const {
  for (const auto& [file, bytes] : held_) {
    RT_TRY(file->data()->CheckUnchanged());
    if (file->index()) RT_TRY(file->index()->CheckUnchanged());
    RT_TRY(bytes.CheckNoFault(*file));
  }
  return {};
}

}  // namespace rowtree::tokens
