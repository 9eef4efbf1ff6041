// What the fuzz targets share.
#pragma once

#include "rowtree/data/skipped_rows.h"
#include "rowtree/engine/plan/dataset_node.h"
#include "rowtree/io/file.h"

namespace rowtree::fuzz {

// Aborts unless it `holds`.
void Expect(bool holds, std::string_view complaint);

template <typename T>
T Expect(Result<T> result) {
  Expect(result.ok(), result.status().message());
  return std::move(*result);
}

// The front of an input steers the target. Past its end come zeros.
class Choices {
 public:
  explicit Choices(std::string_view input) : rest_(input) {}

  std::string_view rest() const { return rest_; }

  int UniformInt(int bound);
  bool Flag() { return UniformInt(2) == 1; }
  // Not negative, and mostly small.
  int64_t Count();
  DType Type() { return static_cast<DType>(UniformInt(kNumDTypes)); }
  Shape Lengths();

 private:
  std::string_view rest_;
};

// Cuts at each "<|>", so that a piece can grow without a length to keep in step. There is at least
// one. Each has memory of just its size, so that a read past its end is seen.
std::vector<std::vector<char>> Pieces(std::string_view input);
inline std::string_view View(const std::vector<char>& piece) {
  return {piece.data(), piece.size()};
}

std::string Deflated(std::string_view bytes);

// Reads every byte of one value, checks what its dtype promises, and sums it up.
uint32_t Digest(const Column& column, int64_t row, uint32_t before = 0);
uint32_t Digest(const Table<Column>& table, int64_t row);

// A temporary file. A read past the end of its mapping is seen.
class InputFile {
 public:
  // Files that exist at once need different suffixes.
  explicit InputFile(std::string_view bytes, std::string_view suffix = "");
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  const FilePtr& file() const { return file_; }

 private:
  FilePtr file_;
  std::shared_ptr<const Mapping> mapping_;
};

using Source = std::function<Result<NodePtr>(const Files&, const OnError&)>;

// Reads a file of `bytes` in order, by number, and skipping bad rows. They must agree, and a
// failure must be a DataError that names the file.
void ReadEveryWay(std::string_view bytes, const Source& source);

}  // namespace rowtree::fuzz
