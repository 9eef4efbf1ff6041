#include "bindings/callbacks/functions.h"
#include "bindings/convert/value.h"
#include "bindings/module.h"
#include "rowtree/engine/optimizer/project.h"
#include "rowtree/operators/batch.h"
#include "rowtree/operators/bucket.h"
#include "rowtree/operators/cache.h"
#include "rowtree/operators/concat.h"
#include "rowtree/operators/distribute.h"
#include "rowtree/operators/fill_null.h"
#include "rowtree/operators/filter.h"
#include "rowtree/operators/flat_map.h"
#include "rowtree/operators/lanes/lanes.h"
#include "rowtree/operators/map.h"
#include "rowtree/operators/packing/mix.h"
#include "rowtree/operators/packing/pack.h"
#include "rowtree/operators/rename.h"
#include "rowtree/operators/repeat.h"
#include "rowtree/operators/sample.h"
#include "rowtree/operators/select.h"
#include "rowtree/operators/shuffle/block_shuffle.h"
#include "rowtree/operators/shuffle/shuffle.h"
#include "rowtree/operators/slice.h"
#include "rowtree/operators/split.h"
#include "rowtree/operators/unbatch.h"
#include "rowtree/operators/zip.h"

namespace rowtree::python {
namespace {

using Columns = std::optional<Names>;

Result<NodePtr> MapNative(const NodePtr& input, const py::list& transforms, const Columns& inputs,
                          const Columns& outputs, Seed seed, OnError on_error) {
  return Map(input, NativeTransforms(transforms), {inputs, outputs}, seed, std::move(on_error));
}

Result<NodePtr> MapPython(NodePtr input, const py::object& code, const Columns& inputs,
                          const Columns& outputs, std::optional<int64_t> batch_size,
                          int64_t workers, std::optional<Seed> seed, const OnError& on_error,
                          bool in_bulk) {
  const CallingConvention form{!inputs, batch_size.has_value(), seed.has_value(), !!on_error,
                               in_bulk};
  return Map(std::move(input), MakeMapFunction(code, form, outputs ? outputs : inputs),
             {inputs, outputs}, {batch_size, workers, seed, on_error});
}

Result<Column> PadValue(const py::handle& value) {
  Result<Column> scalar = RowOf(value);
  RT_TRY(scalar.status().At("pad"));
  if (scalar->rank() == 0) return scalar;
  return Status::Invalid("pad with a scalar, not an array of shape ", ShapeText(scalar->shape(0)));
}

Padding PaddingOf(const py::dict& pad, const Columns& only) {
  Table<Column> values{py::list(pad).cast<Names>(), {}};
  for (const auto& [name, value] : pad) values.columns.push_back(Unwrap(PadValue(value)));
  return Padding(std::move(values), only);
}

// The nodes that come before the last `options` arguments.
std::vector<NodePtr> InputsBefore(const py::args& args, py::ssize_t options) {
  return args[py::slice(0, -options, 1)].cast<std::vector<NodePtr>>();
}

// The weights, and the key of the epoch and the rows of each lane up to which they held.
using Earlier = std::tuple<std::vector<double>, uint64_t, std::vector<int64_t>>;

Result<NodePtr> MixOf(const py::args& args) {
  auto [weights, seed, to_end, by, earlier, watch] =
      args[py::slice(-6, {}, 1)]
          .cast<std::tuple<std::vector<double>, Seed, std::optional<bool>,
                           std::optional<std::string>, std::vector<Earlier>, py::object>>();
  MixOptions options{.by = std::move(by)};
  if (to_end) options.until = *to_end ? Until::kAll : Until::kFirst;
  for (auto& [former, epoch_key, rows] : earlier) {
    options.earlier.push_back({std::move(former), {epoch_key, std::move(rows)}});
  }
  if (!watch.is_none()) options.watch = watch.cast<std::shared_ptr<MixWatch>>();
  return Mix(InputsBefore(args, 6), std::move(weights), seed, std::move(options));
}

void BindPacking(py::module_& module) {
  module.def("mix", MixOf);
  module.def("pack", [](NodePtr input, const Names& columns, int64_t length, const py::object& pad,
                        std::optional<std::string> labels, std::optional<int> too_long) {
    PackOptions options{.labels = std::move(labels)};
    if (py::isinstance<py::dict>(pad)) {
      options.pads = PaddingOf(pad, std::nullopt);
    } else if (!pad.is_none()) {
      options.pad = Unwrap(PadValue(pad));
    }
    if (too_long) options.whole = static_cast<TooLong>(*too_long);
    return Pack(std::move(input), columns, length, options);
  });
  py::classh<MixWatch>(module, "MixWatch").def(py::init()).def("take", [](MixWatch& watch) {
    MixWatch::Seen seen = watch.Take();
    return std::pair(seen.epoch_key, std::move(seen.rows));
  });
  module.def("make_row_alone",
             [](const NodePtr& root, int64_t epoch, int64_t row, const std::string& cursor) {
               return WithoutGil([&] { return MakeRowAlone(root, epoch, row, cursor); });
             });
}

}  // namespace

void BindOperators(py::module_& module) {
  module.def("batch", [](const NodePtr& input, int64_t size, bool drop, const Columns& ragged) {
    return Batch(input, size, drop, ragged.value_or(Names()));
  });
  module.def("bucket_by_length", [](const NodePtr& input, std::string column,
                                    std::vector<int64_t> boundaries, std::vector<int64_t> sizes,
                                    const py::dict& pad, bool drop, const Columns& only,
                                    std::optional<int64_t> axis) {
    return BucketByLength(input,
                          {std::move(column), std::move(boundaries), std::move(sizes), drop, axis},
                          PaddingOf(pad, only));
  });
  module.def("cache", Cache);
  module.def("concat",
             [](const py::args& inputs) { return Concat(inputs.cast<std::vector<NodePtr>>()); });
  module.def("distribute", Distribute);
  module.def("distribute_in_lanes", [](const NodePtr& batches, int64_t world_size, int64_t rank,
                                       const std::string& mask, int64_t lanes) {
    return WithoutGil([&] { return DistributeInLanes(batches, world_size, rank, mask, lanes); });
  });
  module.def("fill_null", [](const NodePtr& input, const py::object& value) {
    return FillNull(input, Unwrap(FillsOf(value, input->properties().schema)));
  });
  module.def("filter", [](NodePtr input, const py::object& code, const Columns& inputs,
                          std::optional<int64_t> batch_size) {
    const CallingConvention form{.whole_row = !inputs, .batched = batch_size.has_value()};
    return Filter(std::move(input), MakePredicate(code, form), inputs, batch_size);
  });
  module.def("flat_map", [](NodePtr input, const py::object& code) {
    return FlatMap(std::move(input), MakeFlatMapFunction(code));
  });
  module.def("map_native", MapNative);
  module.def("map_python", MapPython);
  BindPacking(module);
  module.def("padded_batch", [](const NodePtr& input, int64_t size, const py::dict& pad, bool drop,
                                const Columns& only) {
    return PaddedBatch(input, size, PaddingOf(pad, only), drop);
  });
  module.def("project", Project);
  module.def("rename", Rename);
  module.def("repeat", Repeat);
  // The arrays of these two are vectors, of float64 and of int64.
  module.def("sample", [](NodePtr input, int64_t count, const py::object& weights, bool replace,
                          Seed seed) {
    if (weights.is_none()) return Sample(std::move(input), count, {}, replace, seed);
    const Column column = Unwrap(RowOf(weights));
    return Sample(std::move(input), count, column.numbers<const double>(0), replace, seed);
  });
  module.def("select", [](NodePtr input, const py::object& indices) {
    const Column column = Unwrap(RowOf(indices));
    return Select(std::move(input), Array<int64_t>::CopyOf(column.numbers<const int64_t>(0)));
  });
  module.def("select_by", SelectBy);
  module.def("shard", Shard);
  module.def("shuffle", Shuffle);
  module.def("shuffle_all", [](NodePtr input, const std::string& method, Seed seed) {
    if (method == "rows") return Shuffle(std::move(input), std::nullopt, seed);
    return WithoutGil([&] { return BlockShuffle(input, seed); });
  });
  module.def("prefers_block_shuffle", PrefersBlockShuffle);
  module.def("skip", Skip);
  module.def("split", Split);
  module.def("take", Take);
  module.def("unbatch", Unbatch);
  module.def("zip", [](const py::args& args) {
    return Zip(InputsBefore(args, 1), args[args.size() - 1].cast<bool>());
  });
}

}  // namespace rowtree::python
