// A source that stores the length of each row's sequence lets pack and mix work by arithmetic: they
// can tell which rows lie behind any position without reading a token. `Properties::stored_lengths`
// names the columns of which that holds.
#pragma once

#include "rowtree/data/column_builder.h"
#include "rowtree/engine/plan/operation.h"

namespace rowtree {

// One column of 1-D values in a source. Any number of threads may use it at once.
class StoredColumn {
 public:
  virtual ~StoredColumn() = default;

  virtual DType dtype() const = 0;

  // Returns the origins of the source's rows, which go by id.
  virtual Origins origins() const = 0;

  // Returns the number of elements in a row, which is 0 if the row is null or damaged. It is called
  // for many rows in a random order, so it must be cheap.
  virtual int64_t Length(int64_t row) const = 0;

  // These say that a row's length, or its elements, will soon be asked for.
  virtual void PrefetchLength(int64_t /*row*/) const {}
  virtual void PrefetchElements(int64_t /*row*/) const {}

  // Returns the sum of all the lengths.
  virtual int64_t TotalLength() const = 0;

  // Adds `count` of the row's elements, from `first`, to a builder of `dtype()`, and ends no row.
  // It is called for empty rows too, and fails if the row is null or damaged.
  virtual Status Read(int64_t row, int64_t first, int64_t count, ColumnBuilder* out) const = 0;

  // Fails if what `Read` has copied may be wrong, as when a mapped file shrank. It is called after
  // many reads, and before their elements are used.
  virtual Status CheckUnchanged() const { return {}; }
};

using StoredColumnPtr = std::shared_ptr<const StoredColumn>;

// An indexed source whose `Infer` fills `stored_lengths`. The ids of its rows must be the positions
// at which they are fetched.
class StoresLengths {
 public:
  virtual ~StoresLengths() = default;

  // It is called a few times for each reader, so keep what is slow to make.
  virtual Result<StoredColumnPtr> OpenColumn(const std::string& name) const = 0;
};

// A step that hands on rows of its inputs with their values unchanged, and so keeps their stored
// lengths. An OrderOperation does so without this interface.
class KeepsLengths {
 public:
  virtual ~KeepsLengths() = default;

  // Returns the name that a column has in the inputs.
  virtual std::string NameInInput(const std::string& column) const { return column; }

  // Returns how often each row of the inputs comes out, or nothing if that differs between rows.
  virtual std::optional<int64_t> copies() const { return 1; }

  // Returns a plan that orders the rows of `inputs`, whose columns are others, as `node` orders
  // those of its own inputs.
  virtual Result<NodePtr> OrderAlike(const NodePtr& node, std::vector<NodePtr> inputs) const;
};

// A step that works from its inputs' stored lengths whenever its node is indexed. It then runs by
// fetching, and the optimizer leaves the steps below it as they are.
class UsesLengths {
 public:
  virtual ~UsesLengths() = default;
};

// Returns whether the lengths of all these columns are stored.
bool HasLengths(const Properties& rows, const NameList& columns);

}  // namespace rowtree
