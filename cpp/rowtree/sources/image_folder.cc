#include "rowtree/sources/image_folder.h"

#include "rowtree/base/crc32c.h"
#include "rowtree/formats/image/image.h"

namespace rowtree {
namespace {

// Other formats are left to whatever reads them, and a vast image to Decode's own limit.
Status CheckWhole(std::string path, std::string_view bytes) {
  for (char& c : path) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  const std::string_view format = ImageFormatOf(bytes);
  const auto has_suffix = [&](const char* suffix) { return path.ends_with(suffix); };
  const bool named = std::ranges::any_of(std::array{".jpg", ".jpeg", ".png"}, has_suffix);
  if (format != "JPEG" && format != "PNG" && !bytes.empty() && !(format.empty() && named))
    return {};
  RT_ASSIGN(const ImageDecoderPtr decoder, OpenImage(bytes, {.max_pixels = INT64_MAX}));
  if (decoder->size().area() > kDefaultMaxPixels) return {};
  return decoder->Read({0, 0, {1, 1}}).status();
}

class ImageFolderSource : public WholeFileSource {
 public:
  ImageFolderSource(std::shared_ptr<const ImageFolder> folder, Names wanted, OnError on_error)
      : WholeFileSource({folder, &folder->images}, std::move(wanted), std::move(on_error)),
        folder_(std::move(folder)) {}

  std::string Describe() const override {
    const std::string& prefix = files().prefix;
    return Cat("read_image_folder(", Quote(prefix.substr(0, prefix.size() - 1)), ")");
  }

  std::string Identify() const override {
    uint64_t checksum = 0;
    for (int64_t row = 0; row < files().size(); ++row) {
      checksum = DeriveKey(DeriveKey(checksum, Crc32c(files().paths[row])), folder_->labels[row]);
    }
    return Cat("read_image_folder(", files().size(),
               " images, whose names and labels have the checksum ", checksum >> 32, ")");
  }

  Status Infer(std::span<const Properties> inputs, Properties* out) const override {
    out->classes = {folder_, &folder_->classes};
    out->labels_unstated = !folder_->labels_stated;
    return WholeFileSource::Infer(inputs, out);
  }

  Result<Pruning> Prune(const NodePtr& /*node*/, const Names& wanted) const override {
    return Pruning{.replacement = std::make_shared<ImageFolderSource>(folder_, wanted, on_error())};
  }

 protected:
  DType TypeOf(std::string_view column) const override {
    return column == "label" ? DType::kInt32 : column == "path" ? DType::kStr : DType::kBytes;
  }

  void AddNumber(int64_t row, ColumnBuilder* column) const override {
    Store(column->AddNumbers(1), folder_->labels[row]);
  }

  Status Check(const File& file, std::string_view content) const override {
    return on_error() ? CheckWhole(file.path(), content).At(FileName{file.path()}) : Status();
  }

 private:
  std::shared_ptr<const ImageFolder> folder_;
};

}  // namespace

Result<NodePtr> ReadImageFolder(ImageFolder folder, const OnError& on_error) {
  if (folder.images.paths.size() != folder.labels.size()) {
    return Status::Invalid("there are ", folder.images.size(), " images and ", folder.labels.size(),
                           " labels");
  }
  NameList columns = {"image", "label"};
  if (folder.with_paths) columns.emplace_back("path");
  RT_ASSIGN(const Names names, Names::Make(std::move(columns)));
  return MakeNode<ImageFolderSource>({}, std::make_shared<ImageFolder>(std::move(folder)), names,
                                     on_error);
}

}  // namespace rowtree
