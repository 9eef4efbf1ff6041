// An Operation says what one step of a plan means. To add a step, derive from the class of its
// role:
//
//   KernelOperation  computes rows from rows, on many threads at once   kernel_operation.h
//   ReaderOperation  reads its inputs in order, and may keep state      reader_operation.h
//   OrderOperation   picks and orders rows without looking at them      order_operation.h
//   IndexedSource    has no inputs, and makes any row from its number   sources/indexed_source.h
//
// A step may then add the optional interfaces: Fetchable and Source below, and those of hooks.h.
#pragma once

#include <functional>
#include <span>

#include "rowtree/data/function.h"
#include "rowtree/engine/plan/count.h"
#include "rowtree/engine/plan/properties.h"
#include "rowtree/io/file.h"

namespace rowtree {

// The optimizer and the executor know an operation by its traits, and never by its concrete type.
struct Traits {
  enum class Role : uint8_t {
    kReader,  // A ReaderOperation or a source.
    kOrder,   // An OrderOperation.
    kMap,     // A KernelOperation that makes one row of each row.
    kMerge,   // A KernelOperation that makes one row of each group.
    kVary,    // A KernelOperation that makes any number of rows of each row.
  };

  // How a reader starts in the middle of an epoch, as it must when an iterator resumes.
  enum class Seek : uint8_t {
    kNone,    // The engine gets it there: by number if it is indexed, and otherwise by replaying.
    kCustom,  // `Open` starts at any row, in a way of its own.
    kDirect,  // `Open` only starts its inputs at the matching rows, so ranges of rows are cheap.
  };

  // Whether the optimizer should make an order operation fetch its input by number.
  enum class Index : uint8_t { kUnused, kHelps, kNeeded };

  Role role = Role::kReader;
  int64_t group = 1;     // A kernel gets whole groups of this many rows, except for the last group.
  int workers = 0;       // The threads that run a user's function, or 0 for native code.
  bool buffers = false;  // The operation holds many of its input's rows in memory.
  Index index = Index::kUnused;
  bool names_columns = false;  // A user's function decides which columns there are.
  bool skips = false;  // It turns bad rows into holes, so no pass may spare it any work on a row.
  bool handles_skipped_rows = false;  // If false, the engine hides skipped rows from the kernel.
  Seek seek = Seek::kNone;
  bool piecewise = false;  // A reader's inputs can be cut anywhere, and the results concatenated.
  // `Open` starts at any row, and resumes by way of its context's trail; see plan/trail.h.
  bool checkpoints = false;

  bool kernel() const { return role >= Role::kMap; }
  bool rowwise() const { return role == Role::kMap && group == 1; }
};

// An operation is immutable, and any number of threads may use it at once. It does not know its
// inputs, because the optimizer may give it others: methods get the node that holds it.
class Operation {
 public:
  virtual ~Operation() = default;

  // Returns the text by which saved states recognise the step, such as "batch(32)". It must hold
  // every argument that decides the rows, and no path, since files may move. Once released, it
  // must never change. It is empty if a state is as good with the step as without it.
  virtual std::string Identify() const = 0;

  // Returns the step as people see it in errors, plans and profiles. Override it to reword these.
  virtual std::string Describe() const { return Identify(); }

  virtual Traits traits() const { return {}; }

  // Checks the properties of the inputs, and works out those of the result. `*out` starts as a copy
  // of the first input's. A subplan counts as the last input.
  virtual Status Infer(std::span<const Properties> inputs, Properties* out) const = 0;

  // Returns the number of rows in one epoch. Override it if arithmetic can spare the dry run.
  virtual Result<int64_t> Count(const NodePtr& node, const Counting& counting) const {
    return traits().role == Traits::Role::kMap ? CountInput(node, counting)
                                               : DryRun(node, counting);
  }

  // Returns a plan that the operation reads in its own way, and that the optimizer leaves alone.
  virtual NodePtr subplan() const { return nullptr; }
};

using OperationPtr = std::shared_ptr<const Operation>;

// A Fetcher appends the rows at these positions, in this order. If one fails, it appends those
// before it. Any number of threads may call it at once.
using Fetcher = std::function<Status(std::span<const RowId> positions, Rows* out)>;

// An operation that can make a row from its number. Without this, its rows are streamed.
class Fetchable {
 public:
  virtual ~Fetchable() = default;

  // The engine calls it only if `Infer` left the node's access better than kStreamed.
  virtual Result<Fetcher> OpenFetcher(const NodePtr& node) const = 0;
};

// The data that a source reads.
struct Origin {
  Files files = {};
  std::vector<std::string_view> memory = {};
};

// An operation whose rows come from files or from memory.
class Source {
 public:
  virtual ~Source() = default;

  // Saved states hold checksums of the origin, so that they notice when the data has changed.
  virtual Result<Origin> origin() const { return Origin(); }
};

}  // namespace rowtree
