// Failure is an exception, which main turns into a message and an exit status.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>

namespace weft::cli {

// The command line is at fault, not a model or data.
struct UsageError : std::logic_error {
  using logic_error::logic_error;
};

template <typename Exception = std::runtime_error, typename... Args>
[[noreturn]] void Refuse(fmt::format_string<const Args&...> format, const Args&... args) {
  throw Exception(fmt::vformat(format, fmt::make_format_args(args...)));
}

// Calls `action`, and puts place() in front of any error that comes of it.
template <typename Place, typename Action>
decltype(auto) At(const Place& place, const Action& action) {
  try {
    return action();
  } catch (const std::runtime_error& error) {
    Refuse("{}: {}", place(), error.what());
  }
}

}  // namespace weft::cli
