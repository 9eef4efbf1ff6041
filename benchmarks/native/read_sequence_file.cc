// Reads the texts of a SequenceFile one row at a time at the C++ consumer, once for each line of
// stdin, and prints the rows and their bytes. See rowtree_peer.py.
#include <iostream>

#include "rowtree/consumers/iterator_consumer.h"
#include "rowtree/sources/sequence_file_source.h"

namespace {

using namespace rowtree;  // NOLINT

// Like Hadoop's pass, it opens the file afresh.
Status ReadOnce(const std::vector<std::string>& paths) {
  RT_ASSIGN(const Files files, FindLocalFiles(paths));
  RT_ASSIGN(const NodePtr plan, ReadSequenceFile(files));
  IteratorConsumer iterator(/*num_epochs=*/1);
  RT_TRY(iterator.Init(plan));
  int64_t rows = 0;
  size_t bytes = 0;
  for (IteratorConsumer::RowView view{};; ++rows) {
    RT_TRY(iterator.GetNext(&view));
    if (view.chunk == nullptr) break;
    for (const Column& column : view.chunk->columns) bytes += column.bytes(view.row).size();
  }
  std::cout << rows << " " << bytes << "\n" << std::flush;
  return iterator.Terminate();
}

}  // namespace

int main(int argc, char** argv) {
  Status status;
  for (std::string line; status.ok() && std::getline(std::cin, line);) {
    status = Guarded([&] { return ReadOnce({argv + 1, argv + argc}); });
  }
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
