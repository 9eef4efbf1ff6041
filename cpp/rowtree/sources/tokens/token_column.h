// The stored lengths of token files, from which pack and mix work.
#pragma once

#include "rowtree/engine/plan/stored_lengths.h"
#include "rowtree/sources/tokens/token_set.h"

namespace rowtree::tokens {

// A column keeps all its files and their indexes mapped, and Linux allows about 65,000 mappings.
inline constexpr size_t kMostFilesOfColumn = 8192;

// The files must be local.
Result<StoredColumnPtr> OpenTokenColumn(std::shared_ptr<const TokenSet> set);

}  // namespace rowtree::tokens
