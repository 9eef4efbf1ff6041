// The strings of JSON: where one ends, and its escapes in both directions.
#pragma once

#include <string>
#include <string_view>

#include "rowtree/base/status.h"

namespace rowtree::json {

// Searches from just after an opening quote, and returns the closing one. It stops early at a line
// ending or a zero byte, which mean damage, and at `end`. It clears `*plain` if it passes an escape
// or a control character.
const char* FindStringEnd(const char* at, const char* end, bool* plain);

// Resolves the escapes of what stood between two quotes. `room` must be as long as `raw`, and the
// result lies in it. Half of a surrogate pair becomes three bytes that are not valid UTF-8.
Result<std::string_view> Unescape(std::string_view raw, char* room);

// Appends `text` in quotes, with only the escapes that JSON requires.
void AppendString(std::string_view text, std::string* out);

}  // namespace rowtree::json
