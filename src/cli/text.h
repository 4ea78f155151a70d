// Text for people. What comes from a file stays text wherever it is shown.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weft::cli {

// With control characters and invalid UTF-8 spelled out as escapes.
std::string Printable(std::string_view text);
std::string XmlText(std::string_view text);
// Quoted where needed, and never a formula to a spreadsheet.
std::string CsvField(std::string_view text);

std::string Lowercase(std::string_view text);
std::string Shortened(std::string_view text, size_t length);
std::string Join(const std::vector<std::string>& parts, std::string_view separator = ", ");

// "1 row", "1,024 rows".
std::string Counted(int64_t count, std::string_view noun);
std::string BytesText(int64_t bytes);
std::string SecondsText(double seconds);

// Lines of printable cells, in columns.
using Rows = std::vector<std::vector<std::string>>;
std::string Aligned(const Rows& rows);

// Writes a line to standard error.
void Tell(std::string_view message);

}  // namespace weft::cli
