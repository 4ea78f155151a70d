#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/hash.h"

namespace weft {
namespace {

// Up to this size, one read into the heap is quicker.
constexpr int64_t kSmallFile = 256 << 10;

// A read costs as much as copying a few pages.
constexpr int64_t kReadAhead = 8 * kPage;

// The window holds whole pages, and begins at one.
constexpr int64_t kWindowRoom = File::kWindow + 3 * kPage;

}  // namespace

struct File::OnDisk {
  // Opening a named pipe would otherwise wait for its writer.
  explicit OnDisk(const char* name)
      : path(name), descriptor(open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {}
  ~OnDisk() {
    if (descriptor >= 0) close(descriptor);
  }

  void Expect(bool holds, const char* reason = nullptr) const {
    if (holds) return;
    Fail(Status::kIoError, "cannot read {:?}: {}", path,
         reason ? reason : std::generic_category().message(errno));
  }

  struct stat Examine() const {
    struct stat status {};
    Expect(descriptor >= 0 && fstat(descriptor, &status) == 0);
    Expect(S_ISREG(status.st_mode), "it is not a regular file");
    return status;
  }

  void Read(int64_t offset, int64_t size, std::byte* to) const {
    for (int64_t done = 0; done < size;) {
      const ssize_t count = pread(descriptor, to + done, size - done, offset + done);
      Expect(count != 0, "it was truncated while it was read");
      Expect(count > 0 || errno == EINTR);
      done += std::max<ssize_t>(count, 0);
    }
  }

  std::string path;
  int descriptor;
  timespec modified{};
};

File::File(const char* path, int64_t max_memory)
    : budget_(max_memory), disk_(std::make_unique<OnDisk>(path)) {
  const struct stat status = disk_->Examine();
  const int64_t size = status.st_size;
  disk_->modified = status.st_mtim;
  if (size <= kSmallFile || size > max_memory - kWindowRoom) {
    copy_ = Buffer(budget_, size, Buffer::kUnset);
    disk_->Read(0, size, copy_.data());
  } else {
    copy_ = Buffer(budget_, size + kWindowRoom, Buffer::kUntouched);
    loaded_pages_.resize(DivideUp(size, kPage));
  }
  bytes_ = std::span(copy_.data(), size);
  hashed_pages_.resize(DivideUp(size, kPage));
}

File::File(std::span<const std::byte> bytes, int64_t max_memory)
    : budget_(max_memory), bytes_(bytes), hashed_pages_(DivideUp(std::ssize(bytes), kPage)) {
  if (reinterpret_cast<uintptr_t>(bytes.data()) % 8 == 0) return;
  copy_ = Buffer(budget_, std::ssize(bytes), Buffer::kUnset);
  CopyBytes(bytes, copy_.data());
  bytes_ = std::span(copy_.data(), bytes.size());
}

File::~File() = default;

bool File::IsLoaded(const std::byte* part, int64_t size) const {
  if (is_loaded()) return true;
  const int64_t offset = part - bytes_.data();
  return std::all_of(loaded_pages_.begin() + offset / kPage,
                     loaded_pages_.begin() + DivideUp(offset + size, kPage), std::identity());
}

void File::Load(const std::byte* part, int64_t size) {
  if (is_loaded()) return;
  const auto pages = loaded_pages_.begin();
  const auto end = pages + DivideUp(part + size - bytes_.data(), kPage);
  for (auto first = pages + (part - bytes_.data()) / kPage;
       (first = std::find(first, end, false)) != end;) {
    const auto last = std::find(first, end, true);
    const int64_t offset = (first - pages) * kPage;
    const int64_t count = std::min((last - first) * kPage, std::ssize(bytes_) - offset);
    FaultIn(copy_.data() + offset, count);
    Read(offset, count, copy_.data() + offset);
    std::fill(first, last, true);
  }
}

void File::Copy(const std::byte* part, int64_t size, std::byte* to) {
  if (!IsLoaded(part, size)) return Read(part - bytes_.data(), size, to);
  std::copy_n(part, size, to);
}

const std::byte* File::Peek(const std::byte* part, int64_t size) {
  if (size > kWindow) Load(part, size);
  if (IsLoaded(part, size)) return part;
  std::byte* window = copy_.data() + RoundUp(std::ssize(bytes_), kPage);
  const int64_t offset = part - bytes_.data();
  if (offset < window_begin_ || offset + size > window_end_) {
    const int64_t begin = offset / kPage * kPage;
    int64_t end = RoundUp(offset + size, kPage);
    while (end < std::min(begin + kReadAhead, std::ssize(bytes_)) && !loaded_pages_[end / kPage]) {
      end += kPage;
    }
    end = std::min(end, std::ssize(bytes_));
    window_end_ = 0;
    Read(begin, end - begin, window);
    window_begin_ = begin;
    window_end_ = end;
  }
  return window + (offset - window_begin_);
}

void File::Read(int64_t offset, int64_t size, std::byte* to) {
  disk_->Read(offset, size, to);
  HashPages(offset, size, to);
}

void File::HashPages(int64_t offset, int64_t size, const std::byte* bytes) {
  for (int64_t page = DivideUp(offset, kPage); page < std::ssize(hashed_pages_); ++page) {
    const int64_t count = std::min(kPage, std::ssize(bytes_) - page * kPage);
    if (page * kPage + count > offset + size) return;
    if (hashed_pages_[page]) continue;
    hashed_pages_[page] = true;
    const uint64_t pair[] = {static_cast<uint64_t>(page),
                             Hash(std::span(bytes + (page * kPage - offset), count))};
    fingerprint_ += Hash(std::as_bytes(std::span(pair)));
  }
}

uint64_t File::Fingerprint() {
  for (int64_t offset = 0; offset < std::ssize(bytes_); offset += kPage) {
    const int64_t size = std::min(kPage, std::ssize(bytes_) - offset);
    if (!hashed_pages_[offset / kPage]) HashPages(offset, size, Peek(&bytes_[offset], size));
  }
  return fingerprint_;
}

void File::RequireUnchanged() const {
  if (!disk_) return;
  const struct stat now = disk_->Examine();
  disk_->Expect(now.st_size == std::ssize(bytes_) && now.st_mtim.tv_sec == disk_->modified.tv_sec &&
                    now.st_mtim.tv_nsec == disk_->modified.tv_nsec,
                "it was changed while it was read");
}

}  // namespace weft
