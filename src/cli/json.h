// All that is read or written as JSON. The library is slow to compile, so only json.cc sees it.
#pragma once

#include <string>
#include <string_view>

#include "cli/array.h"

namespace weft::cli {

struct CaseNotes;
struct Measurements;
struct Summary;

// Nested lists of numbers: the whole document, or an object's member of that name.
Array ParseJsonArray(std::string_view text, const std::string& name);
CaseNotes ParseCaseNotes(std::string_view text);

std::string JsonString(std::string_view text);
std::string ToJson(const CaseNotes& notes);
std::string ToJson(const Measurements& measurements);
std::string ToJson(const Summary& summary);

}  // namespace weft::cli
