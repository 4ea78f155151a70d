#include "cli/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "cli/error.h"
#include "cli/text.h"

namespace weft::cli {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void CannotRead() { Refuse("cannot read it: {}", std::strerror(errno)); }

[[noreturn]] void CannotWrite(const std::string& path, int cause) {
  Refuse("cannot write {}: {}", path == "-" ? "to standard output" : path, std::strerror(cause));
}

bool WriteAll(std::FILE* file, std::string_view bytes) {
  return std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size() && std::fflush(file) == 0;
}

// Renaming over a device, a pipe or a link would replace it rather than write to it.
bool IsWrittenInPlace(const std::string& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode);
}

}  // namespace

InputFile::InputFile(const std::string& path, int64_t limit)
    : descriptor_(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY)), limit_(limit) {
  if (descriptor_ < 0) CannotRead();
}

InputFile::~InputFile() { close(descriptor_); }

void InputFile::RequireRoom(int64_t size) const {
  if (size > limit_) Refuse("it exceeds the memory limit (--max-memory) of {}", BytesText(limit_));
}

void InputFile::Fill() {
  buffer_.erase(0, taken_);
  taken_ = 0;
  char chunk[1 << 16];
  const ssize_t count = read(descriptor_, chunk, sizeof(chunk));
  if (count < 0) CannotRead();
  RequireRoom(std::ssize(buffer_) + count);
  buffer_.append(chunk, count);
  ended_ = count == 0;
}

void InputFile::FillToEnd() {
  if (struct stat status{}; fstat(descriptor_, &status) == 0) {
    RequireRoom(status.st_size);
    buffer_.reserve(status.st_size);
  }
  while (!ended_) Fill();
}

std::string_view InputFile::Take(size_t size) {
  const std::string_view bytes = pending().substr(0, size);
  taken_ += bytes.size();
  searched_ = 0;
  return bytes;
}

std::optional<std::string_view> InputFile::TakeLine() {
  if (after_return_ && !pending().empty()) {
    if (pending().front() == '\n') Take(1);
    after_return_ = false;
  }
  const std::string_view rest = pending();
  const auto stops = [](char letter) { return letter == '\n' || letter == '\r' || letter == '\0'; };
  searched_ = std::find_if(rest.begin() + searched_, rest.end(), stops) - rest.begin();
  if (rest.empty() || (searched_ == rest.size() && !ended_)) return std::nullopt;

  std::string_view line = Take(searched_);
  const std::string_view stop = Take(1);
  if (stop.starts_with('\0')) Refuse("it is binary or UTF-16, where UTF-8 text was expected");
  after_return_ = stop == "\r";
  if (++line_number_ == 1 && line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
  return line;
}

void RequireWritable(const std::string& path) {
  if (path == "-") return;
  if (fs::is_directory(path)) CannotWrite(path, EISDIR);
  if (IsWrittenInPlace(path)) return;
  if (access(fs::absolute(path).parent_path().c_str(), W_OK) != 0) CannotWrite(path, errno);
}

void WriteFile(const std::string& path, std::string_view bytes) {
  if (path == "-") {
    if (!WriteAll(stdout, bytes)) CannotWrite(path, errno);
    return;
  }
  const bool in_place = IsWrittenInPlace(path);
  const std::string draft = in_place ? path : DraftPath(path);
  std::FILE* file = std::fopen(draft.c_str(), in_place ? "wb" : "wbx");
  if (!file) CannotWrite(path, errno);
  const bool is_written = WriteAll(file, bytes);
  const bool is_whole = std::fclose(file) == 0 && is_written;
  if (is_whole && (in_place || std::rename(draft.c_str(), path.c_str()) == 0)) return;
  const int cause = errno;
  if (!in_place) std::remove(draft.c_str());
  CannotWrite(path, cause);
}

std::string DraftPath(const std::string& path) {
  return fs::path(path).replace_filename(fmt::format(".weft-{}.part", getpid()));
}

std::string Extension(const std::string& path) {
  const std::string extension = fs::path(path).extension();
  return extension.empty() ? "" : Lowercase(extension.substr(1));
}

}  // namespace weft::cli
