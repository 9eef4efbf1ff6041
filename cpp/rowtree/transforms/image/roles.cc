#include "rowtree/transforms/image/roles.h"

#include <functional>

#include "rowtree/data/nulls.h"
#include "rowtree/transforms/image/image_step.h"

namespace rowtree::vision {
namespace {

class SceneTransform : public JointTransform {
 public:
  SceneTransform(ImageSteps steps, std::vector<Role> roles)
      : steps_(std::move(steps)), roles_(std::move(roles)) {}

  std::string Identify() const override {
    const auto name_of = [](Role role) {
      return Quote(std::array{"image", "mask", "boxes"}[static_cast<size_t>(role)]);
    };
    return Cat("[", Join(steps_, std::mem_fn(&ImageStep::Identify)), "] as [",
               Join(roles_, name_of), "]");
  }
  bool random() const override { return std::ranges::any_of(steps_, &ImageStep::random); }
  bool type_varies() const override { return true; }

  Status InferAll(Schema* columns) const override {
    const bool is_known = std::ranges::none_of(steps_, &ImageStep::type_varies);
    for (size_t i = 0; i < roles_.size(); ++i) {
      const std::optional<ValueType> given = std::exchange(columns->columns[i], std::nullopt);
      if (roles_[i] != Role::kImage || !given || !is_known) continue;
      const Result<ValueType> made = InferSteps(steps_, *given);
      RT_TRY(made.status().At("column ", ColumnName{columns->names[i]}));
      columns->columns[i] = *made;
    }
    return {};
  }

  Status ApplyToAll(const Draws& draws, Table<Column>* table) const override {
    Status status = ApplyToRow(draws, table);
    if (!status.ok()) table->columns[0] = {};
    return status;
  }

 private:
  // A null mask stays null.
  Status ApplyToRow(const Draws& draws, Table<Column>* table) const {
    std::vector<Column>& columns = table->columns;
    if (std::ranges::all_of(columns, AllNull)) return {};
    Scene scene;
    for (size_t i = 0; i < roles_.size(); ++i) {
      RT_TRY(Add(columns[i], roles_[i], &scene).At("column ", ColumnName{table->names[i]}));
    }
    for (size_t i = 0; i < steps_.size(); ++i) {
      RT_TRY(RunStep(*steps_[i], DeriveKey(draws.Key(0), i), /*checked=*/true, &scene));
    }
    auto image = scene.images.begin();
    auto mask = scene.masks.begin();
    auto boxes = scene.boxes.begin();
    for (size_t i = 0; i < roles_.size(); ++i) {
      if (columns[i].IsNull(0) && roles_[i] == Role::kMask) continue;
      Result<Column> made = roles_[i] == Role::kImage  ? image++->Elements()
                            : roles_[i] == Role::kMask ? mask++->Elements()
                                                       : boxes++->Finish();
      RT_TRY(made.status().At("column ", ColumnName{table->names[i]}));
      columns[i] = std::move(*made);
    }
    return {};
  }

  static Status Add(const Column& column, Role role, Scene* scene) {
    if (column.IsNull(0) && role != Role::kBoxes) {
      return role == Role::kImage ? Status::DataError("the image is null: filter the row out")
                                  : Status();
    }
    if (role == Role::kBoxes) {
      RT_ASSIGN(scene->boxes.emplace_back(), Boxes::Of(column, 0));
      return {};
    }
    if (FindNull(column, Holder::kPlainValues) == 0) {
      return Status::DataError("its array holds a null: call fill_null() first");
    }
    (role == Role::kImage ? scene->images : scene->masks).emplace_back(column, 0);
    return {};
  }

  ImageSteps steps_;
  std::vector<Role> roles_;
};

}  // namespace

Result<TransformPtr> WithRoles(const std::vector<TransformPtr>& transforms,
                               std::vector<Role> roles) {
  if (std::ranges::count(roles, Role::kImage) == 0) {
    return Status::Invalid(
        "map: masks and boxes move with an image: give a column the role 'image'");
  }
  RT_ASSIGN(ImageSteps steps, StepsOf(transforms));
  return std::make_shared<SceneTransform>(std::move(steps), std::move(roles));
}

}  // namespace rowtree::vision
