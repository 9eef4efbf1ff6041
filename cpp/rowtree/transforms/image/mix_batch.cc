#include "rowtree/transforms/image/mix_batch.h"

#include "rowtree/base/cpu.h"
#include "rowtree/data/cast.h"
#include "rowtree/data/column_builder.h"
#include "rowtree/data/nulls.h"
#include "rowtree/transforms/image/arguments.h"
#include "rowtree/transforms/image/layout.h"

namespace rowtree::vision {
namespace {

using Kind = Mixer::Kind;

// Blends each of `count` arrays with the one before it, and the first with the last. Going through
// them in strips lets it work in place, and read each number from memory once.
void BlendWithPrevious(float* values, int64_t count, int64_t length, float own_share) {
  constexpr int64_t kStrip = 4096;
  std::array<float, kStrip> carried{};
  for (int64_t first = 0; first < length; first += kStrip) {
    const int64_t size = std::min(kStrip, length - first);
    std::copy_n(values + ((count - 1) * length) + first, size, carried.data());
    for (int64_t i = 0; i < count; ++i) {
      Vectorized([=, previous = carried.data(), own = values + (i * length) + first] {
        for (int64_t j = 0; j < size; ++j) {
          const float value = own[j];
          own[j] = (previous[j] * (1 - own_share)) + (value * own_share);
          previous[j] = value;
        }
      });
    }
  }
}

// Returns the share of each image that is still its own.
double PasteFromPrevious(const Column& batch, int64_t row, const ImageLayout& layout,
                         double own_share, RandomSequence* draws) {
  const auto span_around = [&](int64_t side) {
    const int64_t centre = draws->Between(0, side - 1);
    const auto half =
        static_cast<int64_t>(static_cast<double>(side) * std::sqrt(1 - own_share) / 2);
    return std::pair(std::max<int64_t>(centre - half, 0), std::min(centre + half, side));
  };
  const auto [left, right] = span_around(layout.size.width);
  const auto [top, bottom] = span_around(layout.size.height);
  const Box box{top, left, {bottom - top, right - left}};

  const int64_t count = batch.shape(row)[0];
  const int64_t item = ItemSize(batch.dtype());
  const int64_t image_bytes = batch.elements(row) / count * item;
  char* const images = batch.address(batch.start(row));
  // The last image's rectangle sinks to the first, and each other moves up by one.
  for (int64_t i = count - 1; i > 0; --i) {
    char* const image = images + (i * image_bytes);
    layout.ForEachRun(box, [&](int64_t /*plane*/, int64_t first, int64_t length) {
      char* const run = image + (first * item);
      Vectorized([=] { std::swap_ranges(run, run + (length * item), run - image_bytes); });
    });
  }
  return 1 - (static_cast<double>(box.size.area()) / static_cast<double>(layout.size.area()));
}

class BatchMixer : public JointTransform {
 public:
  BatchMixer(std::vector<Mixer> mixers, std::vector<double> weights, std::optional<int64_t> classes)
      : mixers_(std::move(mixers)), weights_(std::move(weights)), classes_(classes) {}

  std::string Identify() const override {
    const std::string all = Join(mixers_, [](const Mixer& mixer) {
      if (mixer.kind == Kind::kNone) return Cat("None");
      return Cat(mixer.kind == Kind::kMixUp ? "MixUp" : "CutMix", "(alpha=", mixer.alpha,
                 mixer.num_classes ? Cat(", num_classes=", *mixer.num_classes) : "",
                 ChannelsFirstText(mixer.channels_first), ")");
    });
    return mixers_.size() == 1 ? all
                               : Cat("RandomChoice([", all, "], p=", NumbersText(weights_), ")");
  }
  bool random() const override { return true; }

  Status InferAll(Schema* columns) const override {
    if (columns->columns.size() != 2) return NeedsBothColumns();
    if (const auto& images = columns->columns[0]) RT_TRY(CheckImages(*images));
    std::optional<ValueType>& labels = columns->columns[1];
    if (!labels) return {};
    RT_TRY(CheckLabels(*labels));
    labels = {DType::kFloat32, {labels->shape[0], classes_.value_or(labels->shape.back())}};
    return {};
  }

  Status ApplyToAll(const Draws& draws, Table<Column>* table) const override {
    ColumnBuilder shares(DType::kFloat32, 2);
    Status status = table->columns.size() == 2 ? Status() : NeedsBothColumns();
    for (int64_t row = 0; row < table->columns[0].size() && status.ok(); ++row) {
      status = Mix(table->columns[0], table->columns[1], row, draws.Key(row), &shares);
    }
    table->columns.back() = std::move(shares).Finish();
    return status;
  }

 private:
  static Status NeedsBothColumns() {
    return Status::Misuse(
        "it takes the images and the labels: write map(step, ['image', 'label'])");
  }

  Status CheckImages(const ValueType& type) const {
    if (IsVariable(type.dtype) || type.shape.size() < 3 || type.shape.size() > 4) {
      return Status::Invalid("it takes a batch of images, not ", type, ": map it after batch, ",
                             "with the images before the labels");
    }
    const bool blends = std::ranges::count(mixers_, Kind::kMixUp, &Mixer::kind) > 0;
    if (!blends || type.dtype == DType::kFloat32) return {};
    return Status::Invalid("MixUp blends float32, not ", type, ": Normalize the images first");
  }

  Status CheckLabels(const ValueType& type) const {
    if (type.shape.size() == 1 && IsInteger(type.dtype)) {
      if (classes_) return {};
      return Status::Invalid("the labels are class numbers: pass num_classes=");
    }
    if (type.shape.size() != 2 || IsVariable(type.dtype)) {
      return Status::Invalid("it takes a batch of class numbers, or of shares of classes, not ",
                             type, ": map it after batch, with the labels after the images");
    }
    if (type.shape[1] == kVaries || type.shape[1] == classes_.value_or(type.shape[1])) return {};
    return Status::Invalid("the labels, ", type, ", do not have num_classes shares each: if they ",
                           "are class numbers, Reshape([]) them before batch");
  }

  // Adds the numbers of one row, which it does not end.
  Result<std::span<float>> AddShares(const Column& labels, ColumnBuilder* out) const {
    const int64_t count = labels.shape(0)[0];
    const int64_t classes = classes_.value_or(labels.shape(0).back());
    Column given;
    RT_TRY(CastColumn(labels, labels.rank() == 1 ? DType::kInt64 : DType::kFloat32, &given));
    const std::span shares(reinterpret_cast<float*>(out->AddNumbers(count * classes)),
                           static_cast<size_t>(count * classes));
    if (labels.rank() == 2) {
      std::ranges::copy(given.numbers<const float>(0), shares.begin());
      return shares;
    }
    std::ranges::fill(shares, 0);
    for (int64_t i = 0; const int64_t label : given.numbers<const int64_t>(0)) {
      if (label < 0 || label >= classes) {
        return Status::Misuse("the label ", label, " is not 0 to ", classes - 1,
                              ": check num_classes");
      }
      shares[(i++ * classes) + label] = 1;
    }
    return shares;
  }

  Status Mix(const Column& images, const Column& labels, int64_t row, uint64_t key,
             ColumnBuilder* out) const {
    const auto type_of = [row](const Column& column) {
      return ValueType{column.dtype(), {column.shape(row).begin(), column.shape(row).end()}};
    };
    RT_TRY(CheckImages(type_of(images)));
    RT_TRY(CheckLabels(type_of(labels)));
    const int64_t count = images.shape(row)[0];
    if (labels.shape(row)[0] != count || images.elements(row) == 0 ||
        FindNull(labels.Slice(row, 1), Holder::kPlainValues) == 0) {
      return Status::Invalid("it takes a label for each image, and got ", type_of(images), " and ",
                             type_of(labels), ": map it right after batch");
    }
    RandomSequence draws(key);
    const Mixer& mixer = mixers_[draws.Pick(weights_)];
    double own_share = mixer.kind == Kind::kNone ? 1 : draws.SymmetricBeta(mixer.alpha);
    RT_ASSIGN(const std::span<float> shares, AddShares(labels.Slice(row, 1), out));
    if (mixer.kind == Kind::kMixUp) {
      BlendWithPrevious(images.numbers<float>(row).data(), count, images.elements(row) / count,
                        static_cast<float>(own_share));
    } else if (mixer.kind == Kind::kCutMix) {
      RT_ASSIGN(const ImageLayout layout,
                LayoutOf(images.shape(row).subspan(1), mixer.channels_first));
      own_share = PasteFromPrevious(images, row, layout, own_share, &draws);
    }
    const int64_t classes = std::ssize(shares) / count;
    BlendWithPrevious(shares.data(), count, classes, static_cast<float>(own_share));
    out->EndRows(std::array{count, classes});
    return {};
  }

  std::vector<Mixer> mixers_;
  std::vector<double> weights_;
  std::optional<int64_t> classes_;
};

}  // namespace

Result<TransformPtr> MixBatch(std::vector<Mixer> mixers, std::vector<double> weights) {
  constexpr int64_t kMostClasses = 1 << 24;
  RT_TRY(CheckWeights(weights, mixers.size()));
  std::optional<int64_t> classes;
  for (const Mixer& mixer : mixers) {
    if (!(mixer.alpha > 0) || !std::isnormal(static_cast<float>(mixer.alpha))) {
      return Status::Invalid("alpha must be positive and finite, not ", mixer.alpha);
    }
    if (!mixer.num_classes) continue;
    if (*mixer.num_classes < 1 || *mixer.num_classes > kMostClasses) {
      return Status::Invalid("num_classes must be 1 to ", kMostClasses, ", not ",
                             *mixer.num_classes);
    }
    if (classes && classes != mixer.num_classes) return Status::Invalid("give all one num_classes");
    classes = mixer.num_classes;
  }
  return std::make_shared<BatchMixer>(std::move(mixers), std::move(weights), classes);
}

}  // namespace rowtree::vision
