// An input is a choice of layout, and then either a Megatron index and its tokens, or a flat file.
#include "harness.h"
#include "rowtree/sources/tokens/token_source.h"
#include "targets.h"

namespace rowtree::fuzz {

void FuzzTokens(std::string_view input) {
  Choices choices(input);
  if (const int cut = choices.UniformInt(3); cut > 0) {
    tokens::Layout layout{.dtype = DType::kUInt16};
    (cut == 1 ? layout.length : layout.eos) = 7;
    return ReadEveryWay(choices.rest(), [&](const Files& files, const OnError& on_error) {
      const Result<NodePtr> node = ReadTokens(files, {nullptr}, layout, on_error);
      // A header may name another dtype, which is the caller's mistake and no damage.
      if (node.status().code() != Status::Code::kInvalid) return node;
      return ReadTokens(files, {nullptr}, {.length = layout.length, .eos = layout.eos}, on_error);
    });
  }
  const std::vector<std::vector<char>> pieces = Pieces(choices.rest());
  const InputFile data(View(pieces.back()), ".bin");
  ReadEveryWay(View(pieces.front()), [&](const Files& indexes, const OnError& on_error) {
    return ReadTokens({data.file()}, indexes, {}, on_error);
  });
}

}  // namespace rowtree::fuzz
