#include "rowtree/formats/text/time_text.h"

#include <chrono>

namespace rowtree {
namespace {

constexpr int64_t kNanosPerSecond = 1'000'000'000;
constexpr int64_t kNanosPerDay = 86'400 * kNanosPerSecond;

int64_t NanosPerUnit(DType dtype) {
  return dtype == DType::kDatetimeD    ? kNanosPerDay
         : dtype == DType::kDatetimeS  ? kNanosPerSecond
         : dtype == DType::kDatetimeMs ? 1'000'000
         : dtype == DType::kDatetimeUs ? 1'000
                                       : 1;
}

// Returns whether `text` is a start of `pattern`, in which a 0 stands for any digit.
bool MatchesStartOf(std::string_view pattern, std::string_view text) {
  const auto fits = [](char c, char wanted) {
    return wanted == '0' ? c >= '0' && c <= '9' : c == wanted || (wanted == 'T' && c == ' ');
  };
  return text.size() <= pattern.size() &&
         std::equal(text.begin(), text.end(), pattern.begin(), fits);
}

}  // namespace

std::optional<int64_t> ParseTime(std::string_view text, DType dtype) {
  const size_t size = text.size();
  const bool ends_a_field = size == 10 || size == 13 || size == 16 || size == 19 || size > 20;
  if (!ends_a_field || !MatchesStartOf("0000-00-00T00:00:00.000000000", text)) return std::nullopt;
  // Digits that the text leaves out are zeros.
  const auto field = [&](size_t first, size_t end) {
    int value = 0;
    for (size_t i = first; i < end; ++i) value = (10 * value) + (i < size ? text[i] - '0' : 0);
    return value;
  };
  const std::chrono::year_month_day date =
      std::chrono::year(field(0, 4)) / field(5, 7) / field(8, 10);
  const int64_t hours = field(11, 13);
  const int64_t minutes = field(14, 16);
  const int64_t seconds = field(17, 19);
  if (!date.ok() || hours > 23 || minutes > 59 || seconds > 59) return std::nullopt;

  const int64_t unit = NanosPerUnit(dtype);
  const int64_t nanos =
      (((hours * 3600) + (minutes * 60) + seconds) * kNanosPerSecond) + field(20, 29);
  const int64_t days = std::chrono::sys_days(date).time_since_epoch().count();
  const auto count = (static_cast<__int128_t>(days) * (kNanosPerDay / unit)) + (nanos / unit);
  if (nanos % unit != 0 || count <= kNotATime || count > INT64_MAX) return std::nullopt;
  return static_cast<int64_t>(count);
}

}  // namespace rowtree
