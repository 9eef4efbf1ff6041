#include "rowtree/formats/tar/writer.h"

#include <map>
#include <mutex>

#include "rowtree/data/cast.h"
#include "rowtree/data/column_builder.h"
#include "rowtree/data/nulls.h"
#include "rowtree/data/object.h"
#include "rowtree/formats/flat_shard.h"
#include "rowtree/formats/json/writer.h"
#include "rowtree/formats/shard_names.h"
#include "rowtree/formats/tar/npy.h"
#include "rowtree/formats/tar/samples.h"

namespace rowtree {
namespace {

using tar::Content;

// Returns how a value is stored: as `named` says if that keeps it, or else as suits it best.
Content ContentFor(const Column& value, Content named) {
  const DType dtype = value.dtype();
  const bool scalar = value.rank() == 0;
  if (scalar && dtype == DType::kBytes) return Content::kBytes;
  const bool numbers = !IsVariable(dtype) && FindNull(value, Holder::kPlainValues) > 0;
  if (named == Content::kJson || (named == Content::kNpy && numbers)) return named;
  if (scalar && dtype == DType::kStr) return Content::kTxt;
  if (scalar && IsInteger(dtype) && dtype != DType::kUInt64) return Content::kCls;
  return numbers ? Content::kNpy : Content::kJson;
}

Status AddMember(const std::string& name, const Column& value, object::Writer* out) {
  static constexpr std::array kEndings = {"", ".cls", ".txt", ".json", ".npy"};
  const std::optional<tar::SampleName> split = tar::SplitName("key." + name);
  if (!split || split->suffix != name || name.find('\0') != std::string::npos) {
    return Status::Invalid("a suffix is read in lower case, and has no slash: rename the column");
  }
  const Content named = tar::ContentOf(name);
  const Content content = ContentFor(value, named);
  if (content == Content::kJson && named != content && !IsVariable(value.dtype())) {
    return Status::Invalid("an array of numbers cannot hold its null: call fill_null() first, or ",
                           "rename the column to ", Quote(name + ".json"));
  }
  out->AddText(object::Kind::kStr, name);
  out->AddText(object::Kind::kStr, content == named ? "" : kEndings[static_cast<size_t>(content)]);
  std::string text;
  if (content == Content::kCls) text = ScalarText(value);
  if (content == Content::kNpy) text = npy::Write(value, 0);
  if (content == Content::kJson) {
    RT_ASSIGN(text, JsonText(value, 0));
  }
  out->AddText(object::Kind::kBytes, text.empty() ? value.bytes(0) : text);
  return {};
}

// A key must come back as it is, and `tar -x` must stay within its folder.
Result<std::string> KeyOf(const Column& value) {
  const bool is_text = value.dtype() == DType::kStr;
  if (value.rank() > 0 || value.IsNull(0) || !(is_text || IsInteger(value.dtype()))) {
    return Status::Invalid("a key is text or an integer: convert the column, or leave it out");
  }
  std::string key = is_text ? std::string(value.bytes(0)) : ScalarText(value);
  const std::optional<tar::SampleName> split = tar::SplitName(key + ".x");
  if (split && split->key == key && !key.starts_with('/') && key.find('\0') == std::string::npos &&
      ("/" + key).find("/../") == std::string::npos) {
    return key;
  }
  return Status::Invalid("the key ", Quote(key), " must be a relative path with no '..', and no ",
                         "dot in its last part: change it, or leave the column out");
}

// A record is a list of the key, which may be empty, and then each column's name, the ending that
// it gains, and its data. Only the shard's writer can number the rows.
Status EncodeSample(const Table<Column>& table, int64_t row, object::Writer* out) {
  const int64_t begun = out->Begin(object::Kind::kList);
  Result<std::string> key = std::string();
  if (const size_t index = table.names.IndexOf(tar::kKeyColumn); index != Names::kAbsent) {
    key = KeyOf(table.columns[index].Slice(row, 1));
  }
  RT_TRY(key.status().At("column ", ColumnName{tar::kKeyColumn}));
  out->AddText(object::Kind::kStr, *key);
  bool any = false;
  for (size_t i = 0; i < table.columns.size(); ++i) {
    if (table.names[i] == tar::kKeyColumn || table.columns[i].IsNull(row)) continue;
    RT_TRY(AddMember(table.names[i], table.columns[i].Slice(row, 1), out)
               .At("column ", ColumnName{table.names[i]}));
    any = true;
  }
  out->End(begun);
  if (!any)
    return Status::Invalid("a sample needs a value that is not null: call fill_null() first");
  return {};
}

// The suffix of each column, in all the shards that this process writes.
class Suffixes {
 public:
  Status Note(const std::string& column, const std::string& suffix) {
    const std::scoped_lock lock(mutex_);
    const std::string& known = by_column_.try_emplace(column, suffix).first->second;
    if (known == suffix) return {};
    return Status::Invalid("column ", ColumnName{column},
                           " has values of several kinds, and would ", "be read as both ",
                           Quote(known), " and ", Quote(suffix),
                           ": give them one dtype, or rename it to ", Quote(column + ".json"));
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::string> by_column_;
};

class TarWriter : public ShardWriter {
 public:
  TarWriter(std::unique_ptr<ShardWriter> file, size_t shard, std::shared_ptr<Suffixes> suffixes)
      : file_(std::move(file)), shard_(shard), suffix_of_(std::move(suffixes)) {}

  Status Append(const Column& records) override {
    std::string bytes;
    for (int64_t row = 0; row < records.size(); ++row) {
      RT_TRY(AppendSample(object::View(records.bytes(row)), &bytes));
    }
    return file_->Append(TextScalar(DType::kBytes, bytes));
  }

  Status Finish(const Schema& schema) override {
    RT_TRY(file_->Append(TextScalar(DType::kBytes, std::string(2 * tar::kBlock, '\0'))));
    return file_->Finish(schema);
  }

 private:
  Status AppendSample(object::View sample, std::string* out) {
    auto item = sample.begin();
    std::string key((*item).payload());
    if (key.empty()) key = Cat(Padded(static_cast<int64_t>(shard_), 5), "-", Padded(rows_, 9));
    if (std::exchange(last_key_, key) == key) {
      return Status::Invalid("two rows in a row have the key ", Quote(key), ", and would be read ",
                             "as one: leave out the column '__key__'");
    }
    ++rows_;
    const size_t start = out->size();
    NameList suffixes;
    while (++item != sample.end()) {
      const std::string name((*item).payload());
      const std::string& suffix = suffixes.emplace_back(Cat(name, (*++item).payload()));
      RT_TRY(suffix_of_->Note(name, suffix));
      const std::string_view data = (*++item).payload();
      tar::AppendHeaders(Cat(key, ".", suffix), data.size(), out);
      out->append(data).append(tar::PaddedSize(data.size()) - data.size(), '\0');
    }
    RT_TRY(Names::Make(std::move(suffixes)).status().At("the suffixes of a sample"));
    if (out->size() - start <= tar::kMaxSampleBytes) return {};
    return Status::Invalid("the sample ", Quote(key), " would pass the limit of ",
                           tar::kMaxSampleBytes >> 30, " GiB: save it as a file of its own");
  }

  std::unique_ptr<ShardWriter> file_;
  size_t shard_;
  std::shared_ptr<Suffixes> suffix_of_;
  int64_t rows_ = 0;
  std::string last_key_;
};

class WebDataset : public FlatFormat {
 public:
  Keeps keeps() const override { return Keeps::kAnything; }

  Status Encode(const Table<Column>& table, int64_t rows, Column* records) const override {
    ColumnBuilder samples(DType::kBytes, 0);
    Status status;
    for (object::Writer sample; samples.size() < rows; sample.Clear()) {
      if (!(status = EncodeSample(table, samples.size(), &sample)).ok()) break;
      samples.AddText(sample.encoded());
      samples.EndRows({});
    }
    *records = std::move(samples).Finish();
    return status;
  }

  Result<std::unique_ptr<ShardWriter>> OpenShard(const std::string& folder, const NameList& names,
                                                 size_t shard) const override {
    RT_ASSIGN(auto file, FlatFormat::OpenShard(folder, names, shard));
    return std::make_unique<TarWriter>(std::move(file), shard, suffixes_);
  }

 private:
  std::shared_ptr<Suffixes> suffixes_ = std::make_shared<Suffixes>();
};

}  // namespace

std::shared_ptr<const ShardFormat> WebDatasetFormat() { return std::make_shared<WebDataset>(); }

}  // namespace rowtree
