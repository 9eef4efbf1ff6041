#include "rowtree/formats/flat_shard.h"

#include "rowtree/formats/compression/compress.h"
#include "rowtree/formats/shard_names.h"
#include "rowtree/io/output_file.h"
#include "rowtree/threads/thread_pool.h"

namespace rowtree {
namespace {

// A CompressedFile compresses on many threads, each of which takes a piece.
// The output is the same for any number of threads and any division of the input among calls.
class CompressedFile {
 public:
  // Starting afresh costs little after eight of deflate's windows. The other codecs see further.
  CompressedFile(OutputFile file, Codec codec)
      : file_(std::move(file)),
        codec_(codec),
        stream_bytes_(codec == Codec::kDeflate ? 256 << 10 : 1 << 20) {}

  Status Append(std::string_view bytes) {
    constexpr size_t kStreamsAtOnce = 16;
    const size_t most = kStreamsAtOnce * stream_bytes_;
    while (pending_.size() + bytes.size() > most) {
      const size_t room = most - pending_.size();
      pending_ += bytes.substr(0, room);
      bytes.remove_prefix(room);
      RT_TRY(WritePending());
    }
    pending_ += bytes;
    return {};
  }

  // Writes what is pending. Call it once, after the last `Append`.
  Status Flush() {
    RT_TRY(WritePending());
    if (codec_ == Codec::kDeflate) RT_TRY(file_.Append(gzip_.End()));
    return file_.Flush();
  }

 private:
  // No bytes make one empty stream, since a file without any is not valid.
  Status WritePending() {
    const auto plain = std::make_shared<const std::string>(std::exchange(pending_, {}));
    if (codec_ == Codec::kDeflate) gzip_.Add(*plain);
    const size_t count = std::max<size_t>((plain->size() + stream_bytes_ - 1) / stream_bytes_, 1);
    const auto streams = std::make_shared<std::vector<std::string>>(count);
    const auto compress = [plain, streams, codec = codec_,
                           size = stream_bytes_](int64_t i) -> Status {
      RT_ASSIGN((*streams)[i], Compress(codec, std::string_view(*plain).substr(i * size, size)));
      return {};
    };
    RT_TRY(ParallelFor(std::ssize(*streams), compress));
    for (const std::string& stream : *streams) RT_TRY(file_.Append(stream));
    return {};
  }

  OutputFile file_;
  Codec codec_;
  size_t stream_bytes_;
  std::string pending_;
  GzipFrame gzip_;
};

template <typename Output>
class Writer : public ShardWriter {
 public:
  explicit Writer(Output output) : output_(std::move(output)) {}

  Status Append(const Column& records) override {
    return output_.Append(records.bytes(0, records.size()));
  }
  Status Finish(const Schema& /*schema*/) override { return Output(std::move(output_)).Flush(); }

 private:
  Output output_;
};

}  // namespace

Result<std::unique_ptr<ShardWriter>> FlatFormat::OpenShard(const std::string& folder,
                                                           const NameList& names,
                                                           size_t shard) const {
  RT_ASSIGN(OutputFile file, OutputFile::Create(folder + "/" + names[shard]));
  if (const std::optional<Codec> codec = CodecOfSuffix(CompressionSuffix(names[shard]))) {
    if (codec == Codec::kDeflate) RT_TRY(file.Append(GzipFrame::kStart));
    return std::make_unique<Writer<CompressedFile>>(CompressedFile(std::move(file), *codec));
  }
  return std::make_unique<Writer<OutputFile>>(std::move(file));
}

}  // namespace rowtree
