// Reading and writing files. The path "-" is standard input or output.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weft::cli {

// A file or a pipe, read as its bytes arrive. Its errors leave naming it to the caller.
class InputFile {
 public:
  // No more than `limit` bytes are held at a time.
  InputFile(const std::string& path, int64_t limit);
  InputFile(const InputFile&) = delete;
  ~InputFile();

  // Waits for more bytes, or for the end.
  void Fill();
  void FillToEnd();
  bool ended() const { return ended_; }

  // What has arrived and was not taken. A view lasts until the next Fill.
  std::string_view pending() const { return std::string_view(buffer_).substr(taken_); }
  std::string_view Take(size_t size = std::string_view::npos);

  // The next whole line that has arrived, whichever way it ends, without a byte-order mark.
  std::optional<std::string_view> TakeLine();
  int64_t line_number() const { return line_number_; }

 private:
  void RequireRoom(int64_t size) const;

  int descriptor_;
  int64_t limit_;
  std::string buffer_;
  size_t taken_ = 0;
  size_t searched_ = 0;  // Pending bytes known to hold no line end.
  bool ended_ = false;
  bool after_return_ = false;
  int64_t line_number_ = 0;
};

// Refuses a path that WriteFile would, before the work that fills it is done.
void RequireWritable(const std::string& path);

// A regular file appears only when it is complete.
void WriteFile(const std::string& path, std::string_view bytes);
inline void Print(std::string_view bytes) { WriteFile("-", bytes); }

// A name beside `path`, under which to build what will replace it.
std::string DraftPath(const std::string& path);

// In lower case, without the dot.
std::string Extension(const std::string& path);

}  // namespace weft::cli
