#include "rowtree/operators/map.h"

#include "rowtree/base/crc32c.h"
#include "rowtree/data/block_row.h"
#include "rowtree/data/column_builder.h"
#include "rowtree/data/gather.h"
#include "rowtree/data/object.h"
#include "rowtree/data/row_names.h"
#include "rowtree/engine/optimizer/passes.h"
#include "rowtree/engine/plan/hooks.h"
#include "rowtree/engine/plan/kernel_operation.h"
#include "rowtree/engine/plan/lanewise.h"
#include "rowtree/threads/interrupt.h"
#include "rowtree/threads/thread_pool.h"
#include "rowtree/transforms/image/image_step.h"

namespace rowtree {
namespace {

// Hashes the name with which the identity starts, so it is as stable as saved states are.
uint64_t KindOf(const Transform& transform) {
  const std::string text = transform.Identify();
  return Crc32c(text.substr(0, text.find('(')));
}

// `table` with `made` in place of its `inputs`, by the rule on MapColumns.
template <typename T>
Result<Table<T>> Replace(Table<T> table, const Names& inputs, Table<T> made) {
  for (const std::string& name : made.names.list()) {
    if (table.names.contains(name) && !inputs.contains(name)) {
      return Status::Invalid("the output ", Quote(name), " is named like a column that is not an ",
                             "input: name it otherwise, or project that column away");
    }
  }
  const bool in_place = made.names.size() == inputs.size();
  NameList names = (in_place ? table : made).names.list();
  for (size_t index = 0; index < table.names.size(); ++index) {
    const size_t input = inputs.IndexOf(table.names[index]);
    if (in_place && input != Names::kAbsent) {
      names[index] = made.names[input];
      table.columns[index] = std::move(made.columns[input]);
    } else if (!in_place && input == Names::kAbsent) {
      names.push_back(table.names[index]);
      made.columns.push_back(std::move(table.columns[index]));
    }
  }
  Table<T> result = std::move(in_place ? table : made);
  if (names != result.names.list()) {
    RT_ASSIGN(result.names, Names::Make(std::move(names)));
  }
  return result;
}

RowIdentifier IdentifierFor(const DatasetNode& map) {
  return map.properties().numbers_recur ? KeyFromNumberAndValues : KeyFromNumber;
}

class MapOperation : public KernelOperation, public Prunable {
 public:
  explicit MapOperation(MapColumns columns) : columns_(std::move(columns)) {}

  Result<Pruning> Prune(const NodePtr& /*node*/, const Names& wanted) const final {
    if (!columns_.inputs) return Pruning{};
    NameList needs = wanted.list();
    const Names& outputs = columns_.outputs.value_or(*columns_.inputs);
    const size_t used = std::erase_if(needs, [&](auto& name) { return outputs.contains(name); });
    if (used == 0 && !traits().skips) return Pruning{.needs = needs, .needless = true};
    needs.insert(needs.end(), columns_.inputs->list().begin(), columns_.inputs->list().end());
    return Pruning{needs};
  }

 protected:
  const MapColumns& columns() const { return columns_; }

  std::string Text(std::string_view what, std::string_view options = "") const {
    const auto list = [](const std::optional<Names>& names) {
      return names ? ", " + NamesText(names->list()) : "";
    };
    return Cat("map(", what, list(columns_.inputs), list(columns_.outputs), options, ")");
  }

 private:
  MapColumns columns_;
};

Status InferStep(const Transform& transform, Schema* columns) {
  if (const auto* joint = dynamic_cast<const JointTransform*>(&transform)) {
    return joint->InferAll(columns);
  }
  for (size_t i = 0; i < columns->columns.size(); ++i) {
    std::optional<ValueType>& type = columns->columns[i];
    if (!type) continue;
    const Result<ValueType> made = InferTransformed(transform, *type);
    RT_TRY(made.status().At("column ", ColumnName{columns->names[i]}));
    type = transform.type_varies() ? std::nullopt : std::optional(*made);
  }
  return {};
}

// Applies the transform to the first `*rows` rows of `table`, which stems from `chunk`. On failure,
// it lowers `*rows` to the row that failed. All the columns of a row draw alike.
Status ApplyStep(const Transform& transform, uint64_t seed, const Chunk& chunk,
                 Table<Column>* table, int64_t* rows) {
  const Draws draws{chunk.ids, seed};
  if (const auto* joint = dynamic_cast<const JointTransform*>(&transform)) {
    for (Column& column : table->columns) column = column.Slice(0, *rows);
    const Status applied = joint->ApplyToAll(draws, table);
    if (applied.ok()) return {};
    *rows = std::ranges::min(table->columns, {}, &Column::size).size();
    return applied.At(RowName(chunk.ids[*rows].row), FromFiles(chunk, *rows));
  }
  Status status;
  for (size_t i = 0; i < table->columns.size() && *rows > 0; ++i) {
    Column& column = table->columns[i];
    const Column before = std::exchange(column, {}).Slice(0, *rows);
    const Status applied = ApplyTransform(transform, before, draws, &column);
    if (applied.ok()) continue;
    *rows = column.size();
    status = applied.At(RowName(chunk.ids[*rows].row), ", column ", ColumnName{table->names[i]},
                        FromFiles(chunk, *rows));
  }
  return status;
}

class NativeMap : public MapOperation, public Fusable {
 public:
  NativeMap(std::vector<TransformPtr> transforms, MapColumns columns, Seed seed, OnError on_error)
      : MapOperation(std::move(columns)),
        transforms_(std::move(transforms)),
        seed_(seed),
        on_error_(std::move(on_error)) {}

  std::string Describe() const override { return TextBy(&Transform::Describe); }
  std::string Identify() const override { return TextBy(&Transform::Identify); }
  Traits traits() const override {
    return {.role = Traits::Role::kMap,
            .workers = std::ranges::any_of(transforms_, &Transform::blocks) ? 1 : 0,
            .skips = !!on_error_};
  }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    if (random()) out->NoteRandom(&Variation::values, seed_);
    if (!out->schema) return {};
    RT_ASSIGN(Schema made, Arguments(*out->schema));
    RT_TRY(vision::CheckColumns(transforms_, made));
    for (const TransformPtr& transform : transforms_) RT_TRY(InferStep(*transform, &made));
    RT_ASSIGN(out->schema, Finish(*out->schema, std::move(made)));
    return {};
  }

  Result<NodePtr> Fuse(const NodePtr& node) const override {
    const NodePtr& input = node->input();
    const auto* below = dynamic_cast<const NativeMap*>(&input->operation());
    // Each map's own rule decides what becomes of a row that it fails at.
    if (below == nullptr || on_error_ || below->on_error_ || columns().outputs ||
        below->columns().outputs || columns().inputs != below->columns().inputs ||
        !below->transforms_.back()->Fuse(0, *transforms_.front(), 0)) {
      return node;
    }
    const auto both = std::make_shared<NativeMap>(*below);
    both->fused_seeds_ = below->Seeds(*input);
    std::ranges::copy(Seeds(*node), std::back_inserter(both->fused_seeds_));
    std::ranges::copy(transforms_, std::back_inserter(both->transforms_));
    return node->Rewrite(both, input->inputs());
  }

  Result<Kernel> MakeKernel(const NodePtr& node) const override {
    return ForEachChunk([*this, steps = Steps(*node), identify = IdentifierFor(*node),
                         name = Describe()](const Chunk& chunk, Rows* out) -> Status {
      // A missing column is no fault of a row.
      if (on_error_) RT_TRY(Arguments<Column>(chunk).status().At(name));
      const auto run = [&](const Rows& rows, Rows* made) {
        return Run(rows.chunks()[0], steps, made).InStep(name);
      };
      return RunSkipping(on_error_, Rows(chunk), run, out, identify);
    });
  }

 private:
  struct Step {
    TransformPtr transform;
    uint64_t seed;
  };

  bool random() const { return std::ranges::any_of(transforms_, &Transform::random); }

  std::vector<uint64_t> Seeds(const DatasetNode& node) const {
    std::vector<uint64_t> seeds = fused_seeds_;
    for (size_t i = seeds.size(); i < transforms_.size(); ++i) {
      seeds.push_back(DeriveKey(node.Key(seed_), seed_.by_kind ? KindOf(*transforms_[i]) : i));
    }
    return seeds;
  }

  std::vector<Step> Steps(const DatasetNode& node) const {
    const std::vector<uint64_t> seeds = Seeds(node);
    std::vector<Step> steps;
    for (size_t i = 0; i < seeds.size(); ++i) {
      TransformPtr fused;
      if (i > 0 && PassEnabled("fuse")) {
        fused = steps.back().transform->Fuse(steps.back().seed, *transforms_[i], seeds[i]);
      }
      if (fused) steps.pop_back();
      steps.push_back({fused ? fused : transforms_[i], seeds[i]});
    }
    return steps;
  }

  std::string TextBy(std::string (Transform::*text)() const) const {
    const std::string all = Join(transforms_, std::mem_fn(text));
    return Text(
        transforms_.size() == 1 ? all : Cat("[", all, "]"),
        random() && seed_.stated && fused_seeds_.empty() ? Cat(", seed=", seed_.value) : "");
  }

  template <typename T>
  Result<Table<T>> Arguments(const Table<T>& table) const {
    if (!columns().inputs && table.names.size() != 1) {
      return Status::Invalid("pass inputs= to say which of ", NamesText(table.names.list()),
                             " to transform");
    }
    return table.Select(columns().inputs.value_or(table.names));
  }

  template <typename T>
  Result<Table<T>> Finish(const Table<T>& table, Table<T> made) const {
    const Names inputs = std::exchange(made.names, columns().outputs.value_or(made.names));
    return Replace(table, inputs, std::move(made));
  }

  Status Run(const Chunk& chunk, std::span<const Step> steps, Rows* out) const {
    if (chunk.size() > 1 && std::ranges::any_of(transforms_, &Transform::type_varies)) {
      OutputMeter meter(out);
      for (int64_t row = 0; row < chunk.size(); ++row) {
        RT_TRY(meter.CheckBudget());
        RT_TRY(CheckInterrupt());
        RT_TRY(Run(chunk.Slice(row, 1), steps, out));
      }
      return {};
    }
    RT_ASSIGN(Table<Column> made, Arguments<Column>(chunk));
    int64_t rows = chunk.size();
    Status status = vision::CheckRows(transforms_, made, &rows);
    for (size_t i = 0; i < steps.size() && rows > 0; ++i) {
      Status applied = ApplyStep(*steps[i].transform, steps[i].seed, chunk, &made, &rows);
      if (!applied.ok()) status = std::move(applied);
    }
    if (rows == 0) return status;
    RT_ASSIGN(Table<Column> table, Finish<Column>(chunk, std::move(made)));
    out->Append(Chunk{std::move(table), chunk.ids}.Slice(0, rows));
    return status;
  }

  std::vector<TransformPtr> transforms_;
  std::vector<uint64_t> fused_seeds_;  // Of each transform, if they stem from several maps.
  Seed seed_;
  OnError on_error_;
};

// Python sees a null float as NaN. If a function returns that under the same name, it stays a null.
void KeepNullFloats(const Chunk& arguments, Chunk* made) {
  for (size_t index = 0; index < made->columns.size(); ++index) {
    const size_t input = arguments.names.IndexOf(made->names[index]);
    if (input == Names::kAbsent) continue;
    const Column& given = arguments.columns[input];
    Column& returned = made->columns[index];
    if (!given.nullable() || !IsFloat(given.dtype()) || returned.dtype() != given.dtype()) continue;
    ColumnBuilder kept(returned.dtype(), returned.rank());
    for (int64_t row = 0; row < made->size(); ++row) {
      const bool same = SameShape(returned.shape(row), given.shape(row)) &&
                        returned.bytes(row) == given.bytes(row);
      const bool saw_none = given.rank() > 0 && given.IsNull(row);
      kept.AddRows(same && !saw_none ? given : returned, row);
    }
    returned = std::move(kept).Finish();
  }
}

// Appends `made`, the results for `arguments`. An object that a function returned unchanged stays
// one, though a list such as [] would otherwise become an array.
void AppendKeepingObjects(const Chunk& arguments, Chunk made, size_t index, Rows* out) {
  for (; index < made.columns.size(); ++index) {
    const size_t input = arguments.names.IndexOf(made.names[index]);
    if (input == Names::kAbsent || made.columns[index].dtype() == DType::kObject) continue;
    const Column& given = arguments.columns[input];
    if (given.dtype() != DType::kObject || given.rank() > 0) continue;

    const Column returned = object::FromColumn(made.columns[index]);
    const auto is_same = [&](int64_t row) { return returned.bytes(row) == given.bytes(row); };
    for (int64_t first = 0, end = 0; first < made.size(); first = end) {
      while (end < made.size() && is_same(end) == is_same(first)) ++end;
      Chunk run = made.Slice(first, end - first);
      if (is_same(first)) run.columns[index] = given.Slice(first, run.size());
      AppendKeepingObjects(arguments.Slice(first, end - first), std::move(run), index + 1, out);
    }
    return;
  }
  out->Append(std::move(made));
}

class UserMap : public MapOperation, public Lanewise {
 public:
  UserMap(std::shared_ptr<const MapFunction> function, MapColumns columns,
          const MapOptions& options)
      : MapOperation(std::move(columns)), function_(std::move(function)), options_(options) {}

  std::string Identify() const override {
    const std::optional<Seed>& seed = options_.seed;
    return Text(
        function_->name(),
        Cat(options_.batch_size ? Cat(", batch_size=", *options_.batch_size) : "",
            seed ? ", rng=True" : "", seed && seed->stated ? Cat(", seed=", seed->value) : ""));
  }

  Traits traits() const override {
    return {.role = Traits::Role::kMap,
            .group = options_.batch_size.value_or(1),
            .workers = static_cast<int>(std::min<int64_t>(options_.workers, kMaxThreads)),
            .names_columns = !columns().inputs,
            .skips = !!options_.on_error};
  }

  Status Infer(std::span<const Properties> /*inputs*/, Properties* out) const override {
    if (options_.seed) out->NoteRandom(&Variation::values, *options_.seed);
    if (options_.batch_size > 1) {
      out->NotePositional();
      out->LimitAccess(Access::kGrouped);
    }
    const std::optional<Names>& inputs = columns().inputs;
    if (!out->schema) return {};
    RT_TRY(out->schema->Select(*inputs).status());
    RT_ASSIGN(out->schema,
              Replace(*out->schema, *inputs, UntypedSchema(columns().outputs.value_or(*inputs))));
    return {};
  }

  Result<Kernel> MakeKernel(const NodePtr& node) const override {
    const Site site{node->Key(options_.seed.value_or(Seed())), Describe(), IdentifierFor(*node)};
    return [*this, site](Rows rows, Rows* out) -> Status {
      for (OutputMeter meter(out); !rows.empty();) {
        RT_TRY(meter.CheckBudget());
        const int64_t count = options_.batch_size.value_or(rows.chunks()[0].size());
        RT_TRY(Run(rows.TakeFront(count), site, out));
      }
      return {};
    };
  }

 private:
  // A Site holds what depends on where the step is in the plan.
  struct Site {
    uint64_t key;
    std::string name;
    RowIdentifier identify;
  };

  Status Run(const Rows& rows, const Site& site, Rows* out) const {
    const std::string& name = site.name;
    const Result<Chunk> chunk = Concatenate(rows);
    RT_TRY(chunk.status().At(name));
    const std::optional<Names>& inputs = columns().inputs;
    const Result<Chunk> arguments = chunk->SelectColumns(inputs);
    RT_TRY(arguments.status().At(name));
    if (!inputs) return Call(*arguments, site, out);

    Rows results;
    Status status = Call(*arguments, site, &results);
    int64_t first = 0;
    for (Chunk& made : results.chunks()) {
      if (!made.hole) {
        Result<Table<Column>> table =
            Replace<Column>(chunk->Slice(first, made.size()), *inputs, made);
        RT_TRY(table.status().At(name));
        made = {std::move(*table), made.ids};
      }
      first += made.size();
      out->Append(std::move(made));
    }
    return status;
  }

  Status Call(const Chunk& arguments, const Site& site, Rows* out) const {
    const auto call = [&](const Rows& rows, Rows* made) {
      const Chunk& given = rows.chunks()[0];
      const auto may_lose_type = [](const Column& column) {
        return column.dtype() == DType::kObject || (column.nullable() && IsFloat(column.dtype()));
      };
      if (std::ranges::none_of(given.columns, may_lose_type)) {
        return function_->Call(given, site.key, made).At(site.name);
      }
      Rows results;
      Status status = function_->Call(given, site.key, &results).At(site.name);
      for (int64_t first = 0; Chunk& result : results.chunks()) {
        const Chunk own = given.Slice(first, result.size());
        KeepNullFloats(own, &result);
        AppendKeepingObjects(own, result, 0, made);
        first += result.size();
      }
      return status;
    };
    if (!options_.batch_size || !options_.on_error) {
      return RunSkipping(options_.on_error, Rows(arguments), call, out, site.identify);
    }
    Gatherer copy;  // The function may change its arguments before it fails.
    for (int64_t row = 0; row < arguments.size(); ++row) copy.Add(arguments, row);
    if (Status status = call(copy.Finish(), out); !IsRowError(status)) return status;
    for (int64_t row = 0; row < arguments.size(); ++row) {
      RT_TRY(
          RunSkipping(options_.on_error, Rows(arguments.Slice(row, 1)), call, out, site.identify));
    }
    return {};
  }

  std::shared_ptr<const MapFunction> function_;
  MapOptions options_;
};

Status CheckNotEmpty(const MapColumns& columns) {
  const auto is_empty = [](const std::optional<Names>& names) {
    return names && names->size() == 0;
  };
  if (!is_empty(columns.inputs) && !is_empty(columns.outputs)) return {};
  return Status::Invalid("map: inputs and outputs must each name at least one column, not []");
}

}  // namespace

Result<NodePtr> Map(const NodePtr& input, std::vector<TransformPtr> transforms, MapColumns columns,
                    Seed seed, OnError on_error) {
  RT_TRY(CheckNotEmpty(columns));
  if (columns.outputs && columns.outputs->size() != (columns.inputs ? columns.inputs->size() : 1)) {
    return Status::Invalid("map: a native transform makes one output of each input, not ",
                           NamesText(columns.outputs->list()));
  }
  if (transforms.empty()) return Status::Invalid("map: give at least one transform");
  return MakeNode<NativeMap>({input}, std::move(transforms), std::move(columns), seed,
                             std::move(on_error));
}

Result<NodePtr> Map(NodePtr input, std::shared_ptr<const MapFunction> function, MapColumns columns,
                    const MapOptions& options) {
  RT_TRY(CheckNotEmpty(columns));
  RT_TRY(CheckAtLeast("map: batch_size", options.batch_size.value_or(1), 1));
  RT_TRY(CheckAtLeast("map: workers", options.workers, 1));
  if (columns.outputs && !columns.inputs) {
    return Status::Invalid("map: outputs ", NamesText(columns.outputs->list()),
                           " need inputs: ", "without them, the function returns the whole row");
  }
  return MakeNode<UserMap>({std::move(input)}, std::move(function), std::move(columns), options);
}

}  // namespace rowtree
