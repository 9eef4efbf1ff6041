// Making sure that a format can store every row.
#pragma once

#include "rowtree/engine/plan/dataset_node.h"
#include "rowtree/formats/shard_format.h"

namespace rowtree {

struct RowRules {
  Keeps keeps = Keeps::kArrays;
  std::string holder = "the format";  // What errors call it.
  bool flat = false;   // It stores no shapes, so a column may vary in one dimension at most.
  bool fixed = false;  // The files are begun with the plan's schema.
};

// Returns a step that numbers the rows from `first` and puts their columns in the first row's
// order. It fails at a row with other names, or that breaks the rules. `*seen` may start as the
// schema of earlier rows. At the end it is the schema of all rows, if there were any, with kVaries
// for lengths that differ. For Keeps::kTyped, each column in it is declared as one object.
OperationPtr CheckRows(std::shared_ptr<std::optional<Schema>> seen, int64_t first = 0,
                       RowRules rules = {});

// Returns a step that refuses objects and nulls, but leaves NaN and NaT for those of floats and
// times.
OperationPtr CheckArrays(std::string holder);

}  // namespace rowtree
