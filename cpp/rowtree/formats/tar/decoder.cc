#include "rowtree/formats/tar/decoder.h"

#include <charconv>

#include "rowtree/data/cast.h"
#include "rowtree/formats/tar/npy.h"

namespace rowtree::tar {
namespace {

std::string_view WithoutBom(std::string_view text) {
  return text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
}

Result<int64_t> ParseClass(std::string_view text) {
  std::string_view digits = WithoutBom(text);
  while (!digits.empty() && json::IsSpace(digits.front())) digits.remove_prefix(1);
  while (!digits.empty() && json::IsSpace(digits.back())) digits.remove_suffix(1);
  int64_t number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error == std::errc() && end == digits.data() + digits.size()) return number;
  return Status::DataError(Quote(text.substr(0, 40)), " is no integer");
}

Status InMember(const Status& fault, const Sample& sample, const std::string& suffix) {
  if (fault.ok()) return {};
  return Status::DataError("the member ", Quote(Cat(sample.key, ".", suffix)), " of column ",
                           ColumnName{suffix}, ": ", fault.details(),
                           ". To read it as it is, pass ", Argument{"types", "'bytes'", suffix});
}

}  // namespace

std::optional<ValueType> TypeOf(Content content) {
  static constexpr std::array kTypes = {DType::kBytes, DType::kInt64, DType::kStr, DType::kObject};
  if (content == Content::kNpy) return std::nullopt;
  return ValueType{kTypes[static_cast<size_t>(content)], {}};
}

Decoder::Decoder(const Table<Content>& known, Names wanted, bool refuses_others)
    : known_(&known), wanted_(std::move(wanted)), refuses_others_(refuses_others) {
  for (const std::string& name : wanted_.list()) {
    const Content content = contents_.emplace_back(known.columns[known.names.IndexOf(name)]);
    builders_.emplace_back(TypeOf(content).value_or(ValueType{DType::kObject, {}}).dtype, 0);
  }
}

Status Decoder::Add(const Sample& sample, RowId id) {
  std::vector<std::optional<std::string_view>> values(wanted_.size());
  if (const size_t column = wanted_.IndexOf(kKeyColumn); column != Names::kAbsent) {
    if (FindInvalidUtf8(sample.key) != std::string::npos) {
      return Status::DataError("the key ", Quote(sample.key), " is not UTF-8: leave it out with ",
                               Argument{"columns"});
    }
    values[column] = sample.key;
  }
  for (const auto& [suffix, data] : sample.members) {
    if (refuses_others_ && !known_->names.contains(suffix)) {
      static constexpr std::array kNames = {"'bytes'", "'int64'", "'str'", "'object'", "'npy'"};
      // It is Misuse, so that the sample is not skipped as damaged.
      return Status::Misuse(
          "the suffix of ", Quote(Cat(sample.key, ".", suffix)), " is not among ",
          "those of the first samples: pass ",
          Argument{"types", kNames[static_cast<size_t>(ContentOf(suffix))], suffix},
          " to read it, or name the ", Argument{"columns"}, " that you want");
    }
    const size_t column = wanted_.IndexOf(suffix);
    if (column != Names::kAbsent && std::exchange(values[column], data)) {
      return Status::DataError("there are two members ", Quote(Cat(sample.key, ".", suffix)),
                               ": give each sample a key of its own");
    }
  }

  // A chunk's arrays have one dtype and rank, so they are read before any other value is added.
  std::vector<Column> arrays(wanted_.size());
  for (size_t i = 0; i < values.size(); ++i) {
    if (contents_[i] != Content::kNpy) continue;
    ColumnBuilder null(DType::kObject, 0);
    null.AddNullRow();
    const std::optional<std::string_view>& data = values[i];
    Result<Column> array = data ? npy::Read(*data) : std::move(null).Finish();
    RT_TRY(InMember(array.status(), sample, wanted_[i]));
    arrays[i] = std::move(*array);
    if (arrays[i].dtype() == builders_[i].dtype() && arrays[i].rank() == builders_[i].rank())
      continue;
    Flush();
    builders_[i] = ColumnBuilder(arrays[i].dtype(), arrays[i].rank());
  }
  for (size_t i = 0; i < values.size(); ++i) {
    if (contents_[i] == Content::kNpy) {
      builders_[i].AddRows(arrays[i], 0);
    } else if (const std::optional<std::string_view>& data = values[i]) {
      RT_TRY(InMember(AddValue(i, *data), sample, wanted_[i]));
    } else {
      builders_[i].AddNullRow();
    }
  }
  ids_.Append(id);
  return {};
}

Status Decoder::AddValue(size_t column, std::string_view data) {
  ColumnBuilder& builder = builders_[column];
  if (contents_[column] == Content::kCls) {
    RT_ASSIGN(const int64_t number, ParseClass(data));
    Store(builder.AddNumbers(1), number);
  } else if (contents_[column] == Content::kJson) {
    if (std::ssize(data) > json::kMaxRowBytes) {
      return Status::DataError("it is longer than the limit of ", json::kMaxRowBytes >> 20, " MiB");
    }
    object_.Clear();
    RT_TRY(document_.Parse(WithoutBom(data)));
    RT_TRY(document_.Write(document_.root(), &object_));
    builder.AddObject(object_.encoded());
  } else {
    if (contents_[column] == Content::kTxt) RT_TRY(CheckUtf8(data));
    // A large member is likely to be most of each sample.
    constexpr size_t kLarge = 4096;
    if (data.size() >= kLarge) builder.ReserveBytes(std::exchange(expected_bytes_, 0));
    builder.AddText(data);
  }
  builder.EndRows({});
  return {};
}

void Decoder::Flush() {
  if (ids_.size() == 0) return;
  Chunk chunk{{wanted_, {}}, std::exchange(ids_, {}).Finish()};
  for (ColumnBuilder& builder : builders_) {
    Column column = std::exchange(builder, ColumnBuilder(builder.dtype(), builder.rank())).Finish();
    chunk.columns.push_back(column.Slice(0, chunk.size()));
  }
  rows_.Append(std::move(chunk));
}

Rows Decoder::Finish() && {
  Flush();
  return std::move(rows_);
}

}  // namespace rowtree::tar
