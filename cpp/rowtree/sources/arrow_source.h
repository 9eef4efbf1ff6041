// Rows from Arrow C streams.
#pragma once

#include "rowtree/data/nulls.h"
#include "rowtree/data/skipped_rows.h"
#include "rowtree/engine/plan/dataset_node.h"
#include "rowtree/formats/arrow/import.h"

namespace rowtree {

// An ArrowTable can be read as a series of Arrow streams. Any of its methods may block.
class ArrowTable : public UserCode {
 public:
  // Rows that could not be read.
  struct Gap {
    Message why;
    int64_t rows = 0;
  };

  // A Part has a stream or a gap. One with neither marks the end of the table.
  struct Part {
    arrow::Owned<arrow::CStream> stream;
    Gap gap;
    // If a new file or partition starts here, this is its name. Errors count rows from its start.
    std::optional<Message> name;
  };

  // A PartReader reads the table once, on one thread.
  class PartReader {
   public:
    virtual ~PartReader() = default;
    virtual Result<Part> Next() = 0;
  };

  // Starts reading. Each stream must hold at least `fields`, in any order. `fields` is not empty.
  virtual Result<std::unique_ptr<PartReader>> Open(const NameList& fields,
                                                   Purpose purpose) const = 0;

  // Returns the number of rows, if it is known without reading them.
  virtual Result<std::optional<int64_t>> Size() const { return std::nullopt; }

  // Saved states know the table by these two. The text must hold what decides the rows, but no path
  // and no secret; see Operation::Identify.
  virtual std::string identity() const = 0;
  virtual Result<Files> FindFiles() const { return Files(); }

  // Returns whether each batch is in memory that nothing else uses, so that rows may be views of
  // it.
  virtual bool fresh() const { return false; }

  // Returns whether this is one slice of a table, whose other rows other workers read.
  virtual bool sliced() const { return false; }
};

Result<arrow::Owned<arrow::CSchema>> SchemaOfStream(arrow::CStream* stream);

// Reads `fields` as columns. `fills` must be fitted to them.
Result<NodePtr> FromArrow(std::shared_ptr<const ArrowTable> table,
                          const std::vector<arrow::Field>& fields, Fills fills = {},
                          OnError on_error = nullptr);

}  // namespace rowtree
