// rowtree without Python: the size of some TFRecord files, and the tokens in each of two epochs.
//
//   count_tokens tests/samples/tfrecord/ragged_zlib.tfrecord.zz
#include <iostream>

#include "rowtree/consumers/iterator_consumer.h"
#include "rowtree/consumers/size_getter.h"
#include "rowtree/operators/shuffle/shuffle.h"
#include "rowtree/sources/tfrecord_source.h"

namespace {

using namespace rowtree;  // NOLINT

Status CountTokens(const std::vector<std::string>& paths) {
  RT_ASSIGN(const Files files, FindLocalFiles(paths));
  const std::vector<Feature> features = {{"tokens", DType::kInt64, {kVaries}}};
  RT_ASSIGN(NodePtr plan, ReadTfRecord(files, features));
  RT_ASSIGN(plan, Shuffle(plan, /*buffer_size=*/1000, Seed{7}));

  DatasetSizeGetter getter;
  RT_TRY(getter.Init(plan));
  int64_t size = 0;
  RT_TRY(getter.GetDatasetSize(&size));
  std::cout << size << " rows\n";

  IteratorConsumer iterator(/*num_epochs=*/2);
  RT_TRY(iterator.Init(plan));
  while (!iterator.finished()) {
    int64_t tokens = 0;
    std::vector<Tensor> row;
    do {
      RT_TRY(iterator.GetNextAsVector(&row));
      if (!row.empty()) tokens += row[0].size();
    } while (!row.empty());
    std::cout << tokens << " tokens\n";
  }
  return iterator.Terminate();
}

}  // namespace

int main(int argc, char** argv) {
  const Status status = Guarded([&] { return CountTokens({argv + 1, argv + argc}); });
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
