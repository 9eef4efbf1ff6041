#include "rowtree/formats/tfrecord_format.h"

#include "rowtree/core/output_file.h"
#include "rowtree/formats/example_encoder.h"
#include "rowtree/formats/gzip_file.h"
#include "rowtree/formats/shard_names.h"

namespace rowtree {
namespace {

template <typename Output>
class Writer : public ShardWriter {
 public:
  explicit Writer(OutputFile file) : output_(std::move(file)) {}

  Status Append(const Column& records) override {
    return output_.Append(records.bytes(0, records.size()));
  }
  Status Finish(const Schema& /*schema*/) override { return Output(std::move(output_)).Flush(); }

 private:
  Output output_;
};

class Format : public ShardFormat {
 public:
  Status Encode(const Table<Column>& table, int64_t rows, Column* records) const override {
    return EncodeExamples(table, rows, records);
  }

  Result<std::unique_ptr<ShardWriter>> OpenShard(const std::string& folder, const NameList& names,
                                                 size_t shard) const override {
    RT_ASSIGN(OutputFile file, OutputFile::Create(folder + "/" + names[shard]));
    if (IsGzipName(names[shard])) return std::make_unique<Writer<GzipFile>>(std::move(file));
    return std::make_unique<Writer<OutputFile>>(std::move(file));
  }
};

}  // namespace

std::shared_ptr<const ShardFormat> TfRecordFormat() { return std::make_shared<Format>(); }

}  // namespace rowtree
