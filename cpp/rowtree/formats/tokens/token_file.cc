#include "rowtree/formats/tokens/token_file.h"

#include "rowtree/base/bytes.h"
#include "rowtree/data/convert.h"
#include "rowtree/formats/corruption.h"
#include "rowtree/formats/tokens/flat.h"
#include "rowtree/threads/interrupt.h"
#include "rowtree/threads/thread_pool.h"

namespace rowtree::tokens {
namespace {

// Calls `use(file, bytes)` on each file, with the excerpt that `ask(file, excerpts)` has asked for.
// Later excerpts are downloaded meanwhile.
Status ForEachExcerpt(const std::vector<TokenFile*>& files, const auto& ask, const auto& use) {
  Excerpts excerpts;
  auto next = files.begin();
  for (TokenFile* file : files) {
    RT_TRY(CheckInterrupt());
    for (; next != files.end() && excerpts.HasRoom(); ++next) ask(**next, &excerpts);
    RT_ASSIGN(const auto excerpt, excerpts.Take());
    RT_TRY(use(file, excerpt->bytes()));
  }
  return {};
}

// Appends `base` plus the offset after each token that has the bytes of `eos`.
template <typename Token>
void AppendEnds(std::string_view tokens, const char* eos, int64_t base,
                ArrayBuilder<int64_t>* ends) {
  constexpr size_t kRunBytes = 128;  // Few runs have the token, and the test for that vectorises.
  const auto wanted = Load<Token>(eos);
  for (size_t run = 0; run < tokens.size(); run += kRunBytes) {
    const size_t end = std::min(run + kRunBytes, tokens.size());
    Token found = 0;
    for (size_t at = run; at < end; at += sizeof(Token)) {
      found |= Load<Token>(&tokens[at]) == wanted ? 1 : 0;
    }
    for (size_t at = run; found != 0 && at < end; at += sizeof(Token)) {
      if (Load<Token>(&tokens[at]) == wanted) ends->Append(base + int64_t(at + sizeof(Token)));
    }
  }
}

Status WithoutIndex(std::string_view lacking, const auto&... remedy) {
  const std::string shell = "name a .bin that has its .idx, or read it with rt.read_tokens";
  return Status::Invalid("no .idx file says ", lacking, ": ",
                         CommandLineWording() ? Message(shell) : Message(remedy...));
}

}  // namespace

Result<std::vector<TokenFile>> TokenFile::OpenAll(const Files& files, const Files& indexes,
                                                  const Layout& layout) {
  const auto opened = std::make_shared<std::vector<TokenFile>>();
  for (size_t i = 0; i < files.size(); ++i) opened->push_back(TokenFile(files[i], indexes[i]));
  std::vector<TokenFile*> unread;
  for (TokenFile& file : *opened) unread.push_back(&file);

  RT_TRY(ForEachExcerpt(
      unread,
      [](const TokenFile& file, Excerpts* excerpts) {
        excerpts->Add(file.index_ ? file.index_ : file.data_, {{0, kFlatHeadBytes}});
      },
      [&](TokenFile* file, std::string_view bytes) {
        return file->ReadHeader(bytes.substr(0, kFlatHeadBytes), layout);
      }));

  std::erase_if(unread, [](const TokenFile* file) { return !file->index_; });
  RT_TRY(ForEachExcerpt(
      unread,
      [](const TokenFile& file, Excerpts* excerpts) {
        const int64_t rows = file.header_.sequences;
        excerpts->Add(file.index_, file.IndexRanges(std::max<int64_t>(rows - 1, 0), rows));
      },
      [&](TokenFile* file, std::string_view bytes) -> Status {
        RT_TRY(file->CheckLastRow(bytes));
        if (layout.length || layout.eos) file->index_ = nullptr;
        return {};
      }));

  if (const std::optional<int64_t> eos = layout.eos) {
    RT_TRY(ParallelFor(std::ssize(files), [=](int64_t i) { return (*opened)[i].FindEnds(*eos); }));
  }
  return std::move(*opened);
}

Status TokenFile::ReadHeader(std::string_view head, const Layout& layout) {
  const FileName name{data_->path()};
  std::optional<DType> stored;
  if (index_) {
    const Result<IndexHeader> header = IndexHeader::Parse(head, index_->size());
    RT_TRY(InFile(header.status(), *index_));
    header_ = *header;
    stored = header_.dtype;
    rows_ = header_.sequences;
  } else {
    const Result<FlatHeader> header = ParseFlatHeader(head, data_->size());
    RT_TRY(InFile(header.status(), *data_));
    start_ = header->size;
    stored = header->dtype;
  }

  if (stored && layout.dtype && stored != layout.dtype) {
    return Status::Invalid(name, " holds ", *stored, ", and not ", *layout.dtype, ": leave out ",
                           ArgumentName("dtype"));
  }
  if (!stored && !layout.dtype) {
    return WithoutIndex("how wide its tokens are", "put that beside it, or pass ",
                        Argument{"dtype"}, ", such as 'uint16'")
        .At(name);
  }
  if (!index_ && !layout.length && !layout.eos) {
    return WithoutIndex("where its rows end", "pass ", Argument{"length"},
                        " to cut equal rows, or ", Argument{"eos"}, " to cut documents")
        .At(name);
  }
  header_.dtype = stored ? *stored : *layout.dtype;
  const int64_t bytes = data_->size() - start_;
  if (!index_ && bytes % ItemSize(dtype()) != 0) {
    return Status::DataError("its ", bytes, " bytes are no whole number of ", dtype(),
                             ": pass the ", "right ", ArgumentName("dtype"),
                             ", or copy the file again")
        .At(name);
  }
  if (layout.length) {
    row_bytes_ = *layout.length * ItemSize(dtype());
    rows_ = (bytes + (layout.drop_remainder ? 0 : row_bytes_ - 1)) / row_bytes_;
  }
  return {};
}

Status TokenFile::CheckLastRow(std::string_view index) const {
  const int64_t last = header_.sequences - 1;
  const uint64_t end = last < 0 ? 0
                                : Load<uint64_t>(&index[header_.OffsetAt(last)]) +
                                      (Load<uint32_t>(&index[IndexHeader::LengthAt(last)]) *
                                       static_cast<uint64_t>(ItemSize(dtype())));
  if (std::cmp_equal(end, data_->size())) return {};
  return InFile(Status::DataError("it has ", data_->size(), " bytes, and ", Quote(index_->path()),
                                  " says ", end, ": copy or write both files again"),
                *data_);
}

Status TokenFile::FindEnds(int64_t eos) {
  const FileName name{data_->path()};
  if (data_->remote()) {
    return Status::Invalid(name, " would have to be downloaded whole to find its documents: copy ",
                           "it to a disk, or pass ", Argument{"length"}, " in place of eos");
  }
  std::array<char, sizeof eos> token{};
  if (!ConvertNumbers(DType::kInt64, {reinterpret_cast<const char*>(&eos), sizeof eos}, dtype(),
                      token.data())
           .ok()) {
    return Status::Invalid(name, " holds ", dtype(), ", so no token can be ", eos,
                           ": pass the right ", Argument{"eos"}, " and dtype");
  }

  constexpr int64_t kStepBytes = 16 << 20;
  constexpr std::array kByWidth = {AppendEnds<uint8_t>, AppendEnds<uint16_t>, AppendEnds<uint32_t>,
                                   AppendEnds<uint64_t>};
  const auto append = kByWidth[log_width()];
  RT_ASSIGN(const auto mapping, data_->Map());
  ArrayBuilder<int64_t> ends;
  for (int64_t at = start_; at < data_->size(); at += kStepBytes) {
    RT_TRY(CheckInterrupt());
    append(mapping->bytes().substr(at, kStepBytes), token.data(), at, &ends);
  }
  if (data_->size() > (ends.size() > 0 ? ends.data()[ends.size() - 1] : start_)) {
    ends.Append(data_->size());
  }
  ends_ = std::move(ends).Finish();
  rows_ = ends_.size();
  return data_->CheckUnchanged();
}

int64_t TokenFile::tokens() const {
  const int64_t bytes = data_->size() - start_;
  return (row_bytes_ > 0 ? std::min(bytes, rows_ * row_bytes_) : bytes) / ItemSize(dtype());
}

std::vector<TokenFile::Range> TokenFile::IndexRanges(int64_t first, int64_t end) const {
  return {{IndexHeader::LengthAt(first), 4 * (end - first)},
          {header_.OffsetAt(first), 8 * (end - first + 1)}};
}

Result<TokenFile::Range> TokenFile::Find(std::string_view index, int64_t row) const {
  if (row_bytes_ > 0) {
    const int64_t offset = start_ + (row * row_bytes_);
    return Range{offset, std::min(row_bytes_, data_->size() - offset)};
  }
  if (!index_) {
    const int64_t offset = row == 0 ? start_ : ends_[row - 1];
    if ((ends_[row] - offset) / ItemSize(dtype()) <= kMostTokensInRow) {
      return Range{offset, ends_[row] - offset};
    }
    return Status::DataError("it is longer than the limit of ", kMostTokensInRow,
                             " tokens: pass the right ", Argument{"eos"})
        .At(FileName{data_->path()}, ", row ", RecordNumber{row}, " at offset ",
            ByteOffset{offset});
  }

  const int64_t length = Load<int32_t>(&index[IndexHeader::LengthAt(row)]);
  const auto offset = Load<int64_t>(&index[header_.OffsetAt(row)]);
  const int64_t end =
      row + 1 < rows_ ? Load<int64_t>(&index[header_.OffsetAt(row + 1)]) : data_->size();
  if (offset >= 0 && offset <= end && end <= data_->size() && (row > 0 || offset == 0) &&
      end - offset == length * ItemSize(dtype())) {
    return Range{offset, end - offset};
  }
  return InFile(Damaged("its ", length, " tokens cannot lie from byte ", offset, " to byte ", end,
                        " of the .bin"),
                *index_,
                {", row ", RecordNumber{row}, " at offsets ",
                 ByteOffset{IndexHeader::LengthAt(row)}, " and ", header_.OffsetAt(row)});
}

}  // namespace rowtree::tokens
