#include "rowtree/transforms/image_step.h"

#include "rowtree/core/column_builder.h"
#include "rowtree/core/interrupt.h"

namespace rowtree::vision {
namespace {

class ImageChain : public Transform {
 public:
  struct Link {
    std::shared_ptr<const ImageStep> step;
    std::optional<uint64_t> seed = std::nullopt;  // Once it is fused.
  };

  explicit ImageChain(std::vector<Link> links) : links_(std::move(links)) {}

  std::string Describe() const override {
    return Join(links_, [](const Link& link) { return link.step->Describe(); });
  }
  bool random() const override {
    return std::ranges::any_of(links_, [](const Link& link) { return link.step->random(); });
  }

  Result<ValueType> Infer(const ValueType& input) const override {
    ValueType type = input;
    for (const Link& link : links_) {
      RT_ASSIGN(type, link.step->Infer(type));
    }
    return type;
  }

  TransformPtr Fuse(uint64_t seed, const Transform& next, uint64_t next_seed) const override {
    const auto* chain = dynamic_cast<const ImageChain*>(&next);
    if (chain == nullptr) return nullptr;
    std::vector<Link> all;
    all.reserve(links_.size() + chain->links_.size());
    for (const Link& link : links_) all.push_back({link.step, link.seed.value_or(seed)});
    for (const Link& link : chain->links_)
      all.push_back({link.step, link.seed.value_or(next_seed)});
    return std::make_shared<ImageChain>(std::move(all));
  }

  Status Apply(const Column& input, const Draws& draws, Column* out) const override {
    std::optional<ColumnBuilder> builder;
    Status status;
    for (int64_t row = 0; row < input.size() && status.ok(); ++row) {
      status = AddRow(input, row, draws, &builder);
    }
    *out = builder ? std::move(*builder).Finish() : Column();
    return status;
  }

 private:
  Status AddRow(const Column& input, int64_t row, const Draws& draws,
                std::optional<ColumnBuilder>* made) const {
    constexpr int64_t kMostReserved = int64_t{1} << 30;  // The first row is only a hint.
    RT_TRY(CheckInterrupt());
    LazyImage image(input, row);
    for (const Link& link : links_) {
      if (Status status = link.step->Infer(image.type()).status(); !status.ok()) {
        if (&link != links_.data()) RT_TRY(image.Settle());  // Damage would have come first.
        return status;
      }
      RT_TRY(link.step->Apply(draws.ids[row].Key(link.seed.value_or(draws.seed)), &image));
    }
    const auto& [dtype, shape] = image.type();
    const int64_t elements = NumElements(shape);
    if (!*made) {
      made->emplace(dtype, shape.size())
          .ReserveBytes(std::min(elements * ItemSize(dtype) * input.size(), kMostReserved));
    }
    RT_TRY(image.WriteTo((*made)->AddNumbers(elements)));
    (*made)->EndRows(shape);
    return {};
  }

  std::vector<Link> links_;
};

}  // namespace

TransformPtr AsTransform(std::shared_ptr<const ImageStep> step) {
  return std::make_shared<ImageChain>(std::vector<ImageChain::Link>{{std::move(step)}});
}

}  // namespace rowtree::vision
