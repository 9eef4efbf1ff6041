// A plan's identity covers all that its rows depend on. A saved state is accepted only by a plan
// with the same identity.
#pragma once

#include "rowtree/engine/plan/dataset_node.h"

namespace rowtree {

// Saved states hold digests of every field except the paths, so the way they are computed must
// never change.
struct Identity {
  struct Stamp {
    std::string path;
    int64_t size;
    uint32_t checksum;  // A large file is only sampled.
  };

  std::vector<std::string> steps;  // Each step's Operation::Identify, inputs first.
  std::vector<Stamp> files;
};

// A state knows a source by the types of its schema too. A source whose schema has changed since
// states were saved with it adds this interface.
class IdentifiesTypes {
 public:
  virtual ~IdentifiesTypes() = default;

  // Returns the text of each ValueType that states hold, as in "int64[None]".
  virtual NameList IdentifyTypes() const = 0;
};

Result<Identity> Identify(const NodePtr& root);

}  // namespace rowtree
