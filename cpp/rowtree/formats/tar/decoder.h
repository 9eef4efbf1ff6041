// Turning WebDataset's samples into rows.
#pragma once

#include "rowtree/data/chunk.h"
#include "rowtree/data/column_builder.h"
#include "rowtree/data/schema.h"
#include "rowtree/formats/json/document.h"
#include "rowtree/formats/tar/samples.h"

namespace rowtree::tar {

// An array's type is known only once it is read.
std::optional<ValueType> TypeOf(Content content);

class Decoder {
 public:
  // `known` has every column of the source. With `refuses_others`, any other suffix is an error.
  // `known` must outlive the decoder.
  Decoder(const Table<Content>& known, Names wanted, bool refuses_others);

  void Reserve(int64_t bytes) { expected_bytes_ = bytes; }
  // If it fails, it has added nothing, and must only be finished.
  Status Add(const Sample& sample, RowId id);
  Rows Finish() &&;

 private:
  Status AddValue(size_t column, std::string_view data);
  void Flush();

  const Table<Content>* known_;
  Names wanted_;
  bool refuses_others_;
  int64_t expected_bytes_ = 0;
  std::vector<Content> contents_;  // Of each wanted column, as are the next.
  std::vector<ColumnBuilder> builders_;
  ArrayBuilder<RowId> ids_;
  Rows rows_;
  json::Document document_;
  object::Writer object_;
};

}  // namespace rowtree::tar
