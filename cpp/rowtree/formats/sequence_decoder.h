// The records and blocks of SequenceFiles, as columns.
#pragma once

#include "rowtree/core/names.h"
#include "rowtree/formats/hadoop_codec.h"
#include "rowtree/formats/sequence_file.h"

namespace rowtree::hadoop {

// By their place in a record.
inline constexpr std::array<std::string_view, 2> kFieldNames = {"key", "value"};
using Writables = std::array<std::optional<Writable>, 2>;

class Decoder {
 public:
  // It unpacks only the `wanted` columns. `bytes` is a guess at their size.
  Decoder(const Writables& writables, const Names& wanted, int64_t bytes);

  // Adds the rows of one record or block; on failure, those before the fault. Bytes after a record
  // are ignored.
  Status Add(const Header& header, std::string_view record);
  int64_t rows() const { return rows_; }

  // Ends the rows before the first text that is not UTF-8, which then replaces `*fault`.
  Table<Column> Finish(Status* fault);

 private:
  struct Field {
    size_t place;
    Writable::Reader read;
    ColumnBuilder column;
    Unpacker unpacker = {};
    std::vector<std::string_view> items = {};  // Those of one block.
  };

  Status AddRecord(const Header& header, std::string_view record);
  Status AddBlock(const Header& header, std::string_view block);
  // Fills the field's `items`.
  static Status Split(Codec codec, std::string_view sizes, std::string_view items, Field* field);

  Names wanted_;
  std::vector<Field> fields_;
  int64_t rows_ = 0;
};

}  // namespace rowtree::hadoop
