// A model's bytes while it is loaded.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "base/memory.h"

namespace weft {

// A file is copied, since a mapping could change after it was verified. New pages cost far more
// than the copying, so a large file's copy starts blank, and its weights need never enter it.
class File {
 public:
  // What Peek can hold.
  static constexpr int64_t kWindow = 256 << 10;

  File(const char* path, int64_t max_memory);
  // `bytes` must outlive this.
  File(std::span<const std::byte> bytes, int64_t max_memory);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  // Aligned to 8. A page holds zeros until it is loaded, and never changes after that.
  std::span<const std::byte> bytes() const { return bytes_; }
  bool is_loaded() const { return loaded_pages_.empty(); }

  // These take a part of bytes().
  void Load(const std::byte* part, int64_t size);
  void Copy(const std::byte* part, int64_t size, std::byte* to);
  // The result holds until the next call.
  const std::byte* Peek(const std::byte* part, int64_t size);

  // A hash of all bytes. It is a sum over the pages, so that those read so far are not read again.
  uint64_t Fingerprint();

  // Parts that were read at different times could otherwise be of different models.
  void RequireUnchanged() const;

 private:
  struct OnDisk;

  bool IsLoaded(const std::byte* part, int64_t size) const;
  void Read(int64_t offset, int64_t size, std::byte* to);
  void HashPages(int64_t offset, int64_t size, const std::byte* bytes);

  Budget budget_;
  std::unique_ptr<OnDisk> disk_;
  Buffer copy_;  // Of a large file, followed by the window.
  std::span<const std::byte> bytes_;
  std::vector<bool> loaded_pages_;
  int64_t window_begin_ = 0;  // The part of the file that the window holds.
  int64_t window_end_ = 0;
  std::vector<bool> hashed_pages_;
  uint64_t fingerprint_ = 0;
};

// The address of bytes that are in memory, or in a File.
class Stored {
 public:
  Stored(const std::byte* address = nullptr, File* file = nullptr)
      : address_(address), file_(file && !file->is_loaded() ? file : nullptr) {}

  explicit operator bool() const { return address_ != nullptr; }
  Stored operator+(int64_t offset) const { return {address_ ? address_ + offset : nullptr, file_}; }
  uintptr_t identity() const { return reinterpret_cast<uintptr_t>(address_); }

  // Where the first `size` bytes are from now on.
  const std::byte* Load(int64_t size) const {
    if (file_) file_->Load(address_, size);
    return address_;
  }
  // Where they are until the next Peek.
  const std::byte* Peek(int64_t size) const {
    return file_ ? file_->Peek(address_, size) : address_;
  }
  void Copy(int64_t size, std::byte* to) const {
    file_ ? file_->Copy(address_, size, to) : void(std::copy_n(address_, size, to));
  }

 private:
  const std::byte* address_;
  File* file_;
};

}  // namespace weft
