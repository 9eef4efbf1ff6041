// A Transform is a native function of one column.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "rowtree/data/chunk.h"
#include "rowtree/data/schema.h"

namespace rowtree {

// Draws gives a random transform a key for each row.
struct Draws {
  std::span<const RowId> ids;
  uint64_t seed = 0;

  uint64_t Key(int64_t row) const { return ids[row].Key(seed); }
};

// A transform is immutable, and many threads apply it at once. A row's result must not depend on
// any other row.
class Transform {
 public:
  virtual ~Transform() = default;

  // Returns the text by which saved states recognise the transform, such as "Cast('int32')". It
  // must hold every argument that decides the results. Once released, it must never change.
  virtual std::string Identify() const = 0;
  // Returns the transform as people see it in errors and plans. Override it to reword these.
  virtual std::string Describe() const { return Identify(); }
  virtual bool random() const { return false; }
  // Returns whether it calls Python or other code that may block, and so must stay off the compute
  // pool.
  virtual bool blocks() const { return false; }
  // Returns whether it takes objects and null elements, as one that only moves elements does.
  virtual bool opaque() const { return false; }
  // Returns whether it changes each element by itself, and so can change those of a ragged batch.
  virtual bool elementwise() const { return false; }

  // Returns whether a result's dtype and rank depend on the value, as those of a decoded file may.
  // It is then applied to one row at a time, and `Infer` gives only the usual type.
  virtual bool type_varies() const { return false; }

  // Returns the type of the result. It refuses a type only if no value of that type could be
  // transformed.
  virtual Result<ValueType> Infer(const ValueType& input) const = 0;

  // Makes one row of each row. The caller does not use `input` again, so `*out` may share its
  // memory. `Infer` may never have seen its type. On failure, `*out` holds the rows before the one
  // that failed.
  virtual Status Apply(const Column& input, const Draws& draws, Column* out) const = 0;

  // Returns a transform that does the work of this one and then `next` in one go, or null if there
  // is none. It must draw as they would from these seeds.
  virtual std::shared_ptr<const Transform> Fuse(uint64_t /*seed*/, const Transform& /*next*/,
                                                uint64_t /*next_seed*/) const {
    return nullptr;
  }
};

// A transform of all of a map's columns together, such as images and their labels.
class JointTransform : public Transform {
 public:
  virtual Status InferAll(Schema* columns) const = 0;
  // Replaces the columns, and may write to their memory. On failure, the shortest of them has as
  // many rows as came before the one that failed.
  virtual Status ApplyToAll(const Draws& draws, Table<Column>* table) const = 0;

  Result<ValueType> Infer(const ValueType& /*input*/) const final { return NotAlone(); }
  Status Apply(const Column& /*input*/, const Draws& /*draws*/, Column* /*out*/) const final {
    return NotAlone();
  }

 private:
  static Status NotAlone() {
    return Status::Misuse("it takes several columns together: give it a map of its own");
  }
};

using TransformPtr = std::shared_ptr<const Transform>;

// These call `Infer` and `Apply` for any values. A row that is null stays null.
Result<ValueType> InferTransformed(const Transform& transform, const ValueType& input);
Status ApplyTransform(const Transform& transform, const Column& input, const Draws& draws,
                      Column* out);

}  // namespace rowtree
