#include "base/memory.h"

#include <sys/mman.h>

#include <cstring>
#include <new>

#ifdef WEFT_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

namespace weft {

namespace {

constexpr int64_t kManyPages = 4 * kPage;

std::byte* AlignUp(std::byte* address, int64_t alignment) {
  return address + (-reinterpret_cast<intptr_t>(address) & (alignment - 1));
}

std::span<std::byte> Map(int64_t size) {
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  return {static_cast<std::byte*>(start), static_cast<size_t>(size)};
}

}  // namespace

// One call costs less than a fault for each page. Where the kernel lacks it, the faults do the
// work.
void FaultIn(std::byte* data, int64_t size) {
  if (size < kManyPages) return;
  std::byte* huge = AlignUp(data, kHugePage);
  if (const int64_t count = (data + size - huge) / kHugePage; count > 0) {
    madvise(huge, count * kHugePage, MADV_HUGEPAGE);
  }
  std::byte* first = AlignUp(data, kPage);
  madvise(first, data + size - first, MADV_POPULATE_WRITE);
}

void Budget::Charge(int64_t bytes) {
  if (bytes > limit_ - used_) {
    Fail(Status::kLimitExceeded,
         "{} more bytes, on top of {}, exceed the memory limit (max_memory) of {} bytes", bytes,
         used_, limit_);
  }
  used_ += bytes;
}

Buffer::Buffer(Budget& budget, int64_t size, Contents contents) : Buffer() {
  budget.Charge(size);
  budget_ = &budget;
  size_ = size;
  const int64_t room = size + kAlignment;
  if (size >= kHugePage || contents == kUntouched) {
    mapping_ = Map(room + kHugePage);
    data_ = AlignUp(mapping_.data(), kHugePage);
  } else {
    data_ = static_cast<std::byte*>(operator new (room, std::align_val_t{kAlignment}));
  }

  // Where huge pages are the default, one byte would take a whole one.
  if (contents == kUntouched) {
    madvise(mapping_.data(), mapping_.size(), MADV_NOHUGEPAGE);
  } else {
    FaultIn(data_, size);
  }
  if (!mapping_.empty()) return;
  const int64_t unset = contents == kUnset ? size : 0;
  std::memset(data_ + unset, 0, room - unset);
#ifdef WEFT_ADDRESS_SANITIZER
  // weft's own code has no business there.
  __asan_poison_memory_region(data_ + size, kAlignment);
#endif
}

Buffer& Buffer::operator=(Buffer&& other) noexcept {
  std::swap(budget_, other.budget_);
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  std::swap(mapping_, other.mapping_);
  return *this;
}

void Buffer::Shrink(int64_t size) {
  if (mapping_.empty()) return;
  const auto rest = mapping_.subspan(AlignUp(data_ + size + kAlignment, kPage) - mapping_.data());
  if (munmap(rest.data(), rest.size()) != 0) return;
  mapping_ = mapping_.first(mapping_.size() - rest.size());
  budget_->Refund(std::exchange(size_, size) - size);
}

Buffer::~Buffer() {
  if (budget_) budget_->Refund(size_);
  if (mapping_.empty()) {
    operator delete (data_, std::align_val_t{kAlignment});
  } else {
    munmap(mapping_.data(), mapping_.size());
  }
}

}  // namespace weft
