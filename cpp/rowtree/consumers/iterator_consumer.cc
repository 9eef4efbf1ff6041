#include "rowtree/consumers/iterator_consumer.h"

namespace rowtree {

Result<TreeAdapter*> IteratorConsumer::UsableAdapter() const {
  RT_ASSIGN(TreeAdapter* const tree, adapter());
  if (generation_ != ForkGeneration()) {
    return Status::Misuse("this iterator was made before a fork: make a new one in this process");
  }
  if (finished()) return Status::Misuse("the last epoch has ended: ask for more epochs");
  return tree;
}

Status IteratorConsumer::SkipEpoch() {
  RT_ASSIGN(TreeAdapter* const tree, UsableAdapter());
  tree->Stop();
  rows_ = {};
  row_ = chunk_.size();
  ++epoch_;
  return {};
}

Status IteratorConsumer::NextChunk() {
  chunk_ = {};
  row_ = 0;
  RT_ASSIGN(TreeAdapter* const tree, UsableAdapter());
  if (rows_.empty()) {
    if (!tree->running()) {
      RT_TRY(tree->Start(PassOfEpoch(epoch_)));
      ++empty_epochs_;
    }
    RT_TRY(tree->Next(kEndless, &rows_));
  }
  if (rows_.empty()) {
    ++epoch_;
    const bool barren = empty_epochs_ == tree->root()->properties().EmptyPassesToEnd();
    if (barren && end_epoch_ == kEndless) end_epoch_ = epoch_;
    return {};
  }
  empty_epochs_ = 0;
  chunk_ = std::move(rows_.TakeFront(rows_.chunks()[0].size()).chunks()[0]);
  return {};
}

bool IteratorConsumer::Ready() const {
  if (row_ < chunk_.size() || !rows_.empty()) return true;
  const Result<TreeAdapter*> tree = adapter();
  return tree.ok() && (*tree)->Ready();
}

Status IteratorConsumer::GetNextAsOrderedPair(std::vector<std::pair<std::string, Tensor>>* row) {
  row->clear();
  RowView view{};
  RT_TRY(GetNext(&view));
  for (size_t place = 0; view.chunk != nullptr && place < view.chunk->names.size(); ++place) {
    row->emplace_back(view.chunk->names[place], Tensor(view.chunk->columns[place], view.row));
  }
  return {};
}

Status IteratorConsumer::GetNextAsVector(std::vector<Tensor>* row) {
  row->clear();
  std::vector<std::pair<std::string, Tensor>> pairs;
  RT_TRY(GetNextAsOrderedPair(&pairs));
  for (auto& pair : pairs) row->push_back(std::move(pair.second));
  return {};
}

Status IteratorConsumer::GetNextAsMap(std::unordered_map<std::string, Tensor>* row) {
  row->clear();
  std::vector<std::pair<std::string, Tensor>> pairs;
  RT_TRY(GetNextAsOrderedPair(&pairs));
  row->insert(std::move_iterator(pairs.begin()), std::move_iterator(pairs.end()));
  return {};
}

Status IteratorConsumer::Terminate() {
  rows_ = {};
  chunk_ = {};
  row_ = 0;
  return TreeConsumer::Terminate();
}

}  // namespace rowtree
